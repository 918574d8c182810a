import assert from "node:assert/strict";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { browserTest } from "./browsers.mjs";
import { chooseThread, clickRow, colourAt, rednessOf, rowsOf, spot, textOf, tipAt } from "./page_parts.mjs";
import { sampler } from "./support.mjs";

// The heading, and each row's change, margin and finding, are those that `diff` prints.
async function checkFindings(page, ...words) {
  const [heading, , , ...lines] = sampler("diff", "--full-names", ...words).split("\n");
  assert.equal(await textOf(page, "#summary"), heading);
  const shown = (await rowsOf(page)).map((row) =>
    row.slice(0, 7).join(" ").replaceAll("\u2212", "-").split(/ +/).join(" "),
  );
  const rows = lines.filter((line) => line.startsWith(" ")).map((line) => line.trim().split(/ +/).join(" "));
  assert.ok(rows.length > 0);
  // The command adds the file to a name that two functions have.
  for (const row of rows) assert.ok(shown.includes(row.replace(/ \([^)]+\)$/, "")), `${row} is not in ${shown}`);
}

browserTest("a difference shows what grew in red, and what is gone in blue", async (open) => {
  writeFileSync(
    "slow.folded",
    "main;parse;malloc 1000\nmain;parse 5000\nmain;render;malloc 2000\nmain;render 4000\n",
  );
  sampler("diff", "shop.folded", "slow.folded", "-o", "diff.html", "-o", "diff.svg");
  const page = await open("diff.html");
  await checkFindings(page, "shop.folded", "slow.folded");
  assert.equal(
    await tipAt(page, 2, 0.7),
    "render|3,000 \u2192 6,000, +30.0% of the base's total \u00b7 the function: slower|",
  );
  assert.ok(rednessOf(await colourAt(page, 2, 0.6)) > 100);
  assert.ok(Math.abs(rednessOf(await colourAt(page, 2, 0.3))) < 15);
  await page.click("#widths");
  assert.ok(rednessOf(await colourAt(page, 2, 0.98)) < -100);

  await page.mouse.click(...(await spot(page, 2, 0.7)));
  await page.click("#widths");
  assert.match(await tipAt(page, 2, 0.01), /^render\|/);
  await clickRow(page, "store");
  assert.match(await textOf(page, "#status"), /^store: 1,000 \u2192 0/);
  assert.match(await tipAt(page, 2, 0.98), /^store\|/);
  assert.match(await textOf(await open("diff.svg"), "svg"), /render \(6,000, 50.0%; was 3,000\)/);
});

browserTest("where runs vary, the page calls noise what the command does", async (open) => {
  for (const [side, counts] of Object.entries({ before: [3000, 6000, 4000], after: [7000, 3500, 6000, 5500] })) {
    mkdirSync(side, { recursive: true });
    for (const [run, count] of counts.entries())
      writeFileSync(`${side}/${run}.folded`, `main;parse 9000\nmain;render ${count}\n`);
  }
  sampler("diff", "before", "after", "-o", "noisy.html", "-o", "noisy.svg");
  const page = await open("noisy.html");
  await checkFindings(page, "before", "after");
  assert.match(await textOf(page, "#summary"), /mean of 3 runs.*mean of 4 runs/);
  assert.equal((await rowsOf(page)).find((row) => row[6] === "render")[5], "");
  assert.ok(Math.abs(rednessOf(await colourAt(page, 2, 0.9))) < 15);
  assert.match(readFileSync("noisy.svg", "utf8"), /<title>render [^<]*<\/title><rect [^>]*fill="#dbdee3"/);
});

browserTest("a thread has the command's findings, and one of a single side is new or gone", async (open) => {
  sampler("convert", "awkward.pb.gz", "--thread", "shop|reader", "--ignore", "save", "-o", "first.pb.gz");
  sampler("convert", "awkward.pb.gz", "--thread", "shop|writer", "-o", "second.pb.gz");
  sampler("diff", "first.pb.gz", "second.pb.gz", "-o", "threads.html");
  const page = await open("threads.html");
  await chooseThread(page, "shop");
  await checkFindings(page, "first.pb.gz", "second.pb.gz", "--thread", "shop");
  for (const [thread, word, sign] of [
    ["writer", "new", 1],
    ["reader", "gone", -1],
  ]) {
    await chooseThread(page, thread);
    assert.deepEqual(
      (await rowsOf(page)).map((row) => [row[0], row[2], row[5]]),
      [
        [word, word, word],
        [word, word, word],
      ],
    );
    assert.match(await tipAt(page, 1, 0.5), new RegExp(`^serve\\|.*, ${word}\\|`));
    assert.ok(sign * rednessOf(await colourAt(page, 1, 0.5)) > 100);
  }
});

browserTest(
  "a thread that the base's runs lack has no margin, and threads of a diff are not counted",
  async (open) => {
    for (const [side, threads] of Object.entries({ without: "shop", with: "shop|writer" })) {
      mkdirSync(side, { recursive: true });
      for (const [run, ignored] of ["save", "scan"].entries()) {
        const more = side === "with" && run === 0 ? "|reader" : "";
        sampler(
          "convert",
          "awkward.pb.gz",
          "--thread",
          threads + more,
          "--ignore",
          ignored,
          "-o",
          `${side}/${run}.pb.gz`,
        );
      }
    }
    sampler("diff", "without", "with", "-o", "lacking.html");
    const page = await open("lacking.html");
    assert.equal(await textOf(page, "#thread option"), "All threads");
    await chooseThread(page, "reader");
    const heading = "Base 0 s (mean of 2 runs), new 80 ms (mean of 2 runs)";
    assert.equal(await textOf(page, "#summary"), heading);
    assert.equal(sampler("diff", "without", "with", "--thread", "reader").split("\n")[0], heading);
  },
);
