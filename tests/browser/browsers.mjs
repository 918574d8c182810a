// Drives the system's Chromium or Firefox. BROWSER_UNDER_TEST says which.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { resolve } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import puppeteer from "puppeteer-core";

const pathOf = (program) => execFileSync("sh", ["-c", `command -v ${program}`], { encoding: "utf8" }).trim();

// Neither can look up a host. The limits are for hangs only.
export function launch(name = process.env.BROWSER_UNDER_TEST) {
  const common = { env: { ...process.env, TZ: "UTC" }, timeout: 120_000, protocolTimeout: 240_000 };
  if (name === "firefox") {
    const extraPrefsFirefox = {
      "network.dns.disabled": true,
      "network.proxy.type": 0,
      "general.smoothScroll": false,
    };
    return puppeteer.launch({
      ...common,
      browser: "firefox",
      executablePath: pathOf("firefox-esr"),
      extraPrefsFirefox,
    });
  }
  const args = [
    "--no-sandbox",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--disable-smooth-scrolling",
  ];
  return puppeteer.launch({ ...common, executablePath: pathOf("chromium"), args, pipe: true });
}

export const whenDrawn = (page) =>
  page.waitForFunction(() => !document.body.hasAttribute("aria-busy"), { polling: 20 });

// The tests of one process share a browser, which the last of them closes.
let shared = null;
let unfinished = 0;

// A new tab costs more than most tests, so tabs are used again.
const idleTabs = [];
let visits = 0;

// `body` gets a function that opens a file, which may have a #fragment. The test fails if a page throws, or if one of
// ours logs an error or asks for anything. A tab is not used again after `prepare` has changed it.
export function browserTest(name, body) {
  const run = async () => {
    shared ??= launch();
    const browser = await shared;
    const [faults, tabs] = [[], []];
    const open = async (address, { isOurs = true, width = 1232, height = 900, prepare } = {}) => {
      const page = idleTabs.pop() ?? (await browser.newPage());
      const listeners = Object.entries({
        pageerror: (error) => faults.push(error.message),
        console: (message) => isOurs && message.type() === "error" && faults.push(message.text()),
        request: (request) => isOurs && !/^(file|data|about):/.test(request.url()) && faults.push(request.url()),
      });
      for (const listener of listeners) page.on(...listener);
      tabs.push({ page, listeners, isChanged: Boolean(prepare) || !isOurs });
      page.setDefaultTimeout(60_000);
      await page.bringToFront();
      await page.setViewport({ width, height });
      await prepare?.(page);
      const [path, fragment] = address.split("#");
      await page.goto(`${pathToFileURL(resolve(path))}?${visits++}${fragment ? `#${fragment}` : ""}`);
      if (isOurs && path.endsWith(".html")) await whenDrawn(page);
      return page;
    };
    try {
      await body(open);
      assert.deepEqual(faults, []);
    } finally {
      for (const { page, listeners, isChanged } of tabs) {
        for (const listener of listeners) page.off(...listener);
        if (isChanged) await page.close();
        else idleTabs.push(page);
      }
    }
  };
  unfinished++;
  test(name, run).finally(async () => --unfinished === 0 && (await shared)?.close());
}
