/** How the scenarios are listed. Each is under one subject, in the order in which to read them. */
export interface Subject {
  title: string;
  numbers: readonly string[];
}

/** A short path for a newcomer. */
export const FIRST_STEPS: Subject = { title: "Start here", numbers: ["01", "08", "06", "09", "13"] };

export const SUBJECTS: readonly Subject[] = [
  FIRST_STEPS,
  { title: "Events and versions", numbers: ["20", "04", "12", "11"] },
  { title: "Jobs", numbers: ["17", "22", "23", "27", "28", "29", "30"] },
  { title: "Entities and workflows", numbers: ["10", "25", "26", "31"] },
  { title: "Failure and recovery", numbers: ["07", "14", "15", "19"] },
  { title: "HTTP and SQL", numbers: ["18", "24", "21"] },
  { title: "Managing topics", numbers: ["02", "03", "05", "16"] },
];
