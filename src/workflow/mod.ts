/**
 * Durable workflows: functions whose steps are recorded in a topic, so that they survive crashes and can wait for days.
 *
 * @module
 */
export { defineWorkflow } from "./definition.ts";
export { StepError } from "./execution.ts";
export { createWorkflows } from "./workflows.ts";

export type { Recorded, Run, StepContext, StepOptions, Workflow } from "./definition.ts";
export type { WorkflowGroupOptions } from "./handler.ts";
export type { RunState, RunStatus, StepStatus } from "./history.ts";
export type { Workflows, WorkflowsOptions } from "./workflows.ts";
