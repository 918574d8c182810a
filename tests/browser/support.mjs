// The scripts here are run by tests/e2e/commands/consumers_test.cpp, in a folder of profiles. SAMPLER names the program.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { resolve } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

export const sampler = (...words) =>
  execFileSync(process.env.SAMPLER, [...words, "-q"], { encoding: "utf8", maxBuffer: 1 << 28 });

export const report = (...words) => JSON.parse(sampler("report", "--json", "--top", "0", ...words));

export const launch = () =>
  chromium.launch({
    executablePath: execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim(),
    args: ["--disable-background-networking", "--disable-component-update", "--disable-quic"],
  });

// `body` gets a function that opens a file. The test fails if a page throws, or asks for anything but a file.
export function browserTest(name, body) {
  test(name, async () => {
    const browser = await launch();
    const faults = [];
    const open = async (path, { isOurs = true, ...options } = {}) => {
      const page = await browser.newPage({ viewport: { width: 1232, height: 800 }, offline: true, ...options });
      page.on("pageerror", (error) => faults.push(error.message));
      if (isOurs) page.on("console", (message) => message.type() === "error" && faults.push(message.text()));
      if (isOurs) page.on("request", (request) => request.isNavigationRequest() || faults.push(request.url()));
      await page.goto(pathToFileURL(resolve(path)).href);
      return page;
    };
    try {
      await body(open);
      assert.deepEqual(faults, []);
    } finally {
      await browser.close();
    }
  });
}
