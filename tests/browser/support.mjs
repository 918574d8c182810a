// The scripts here are run by tests/e2e/commands/consumers_test.cpp, in a folder of profiles. SAMPLER names the program.
import { execFileSync } from "node:child_process";

export const sampler = (...words) =>
  execFileSync(process.env.SAMPLER, [...words, "-q"], { encoding: "utf8", maxBuffer: 1 << 28 });

export const report = (...words) => JSON.parse(sampler("report", "--json", "--top", "0", ...words));
