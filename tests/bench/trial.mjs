// The process in which one contender does one workload once.

import process from "node:process";

process.on("disconnect", () => process.exit(1));
process.once("message", async (trial) => {
  const [file, name] = trial.workload.split("#");
  const metrics = await (await import(`./workloads/${file}.mjs`))[name](trial);
  process.send({ metrics }, () => process.exit(0));
});
