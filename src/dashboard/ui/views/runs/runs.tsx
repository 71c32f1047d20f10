/** The tab of a topic that holds workflows. */
import type { VNode } from "preact";
import { useParams } from "../../session.ts";
import { RunList } from "./list.tsx";
import { Run } from "./run.tsx";

export function Runs({ topic, now }: { topic: string; now: number }): VNode {
  const [{ run }] = useParams();
  return run ? <Run key={run} topic={topic} run={run} now={now} /> : <RunList topic={topic} now={now} />;
}
