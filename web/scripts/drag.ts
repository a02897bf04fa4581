// Times the frames of a drag in the builder, in a graph of 100 nodes beside one of 10.
import { chromium } from "@playwright/test";
import { Tarn } from "../e2e/server.ts";
import { dragAround, wideGraph } from "../e2e/steps/builder.ts";

const moves = 300;
const tarn = new Tarn();
const browser = await chromium.launch({ executablePath: process.env.TARN_TEST_CHROMIUM });
try {
  await tarn.start("empty");
  await tarn.addStream("orders", "id,amount\no1,10\n");
  const page = await browser.newPage({ baseURL: tarn.url, viewport: { width: 1920, height: 1080 } });
  await page.request.post("/signin", { headers: { Authorization: `Bearer ${tarn.token}` } });
  const devtools = await page.context().newCDPSession(page);
  await devtools.send("Performance.enable", { timeDomain: "threadTicks" });
  const busySeconds = async () =>
    (await devtools.send("Performance.getMetrics")).metrics.find(({ name }) => name === "TaskDuration")!.value;
  page.on("dialog", (dialog) => void dialog.accept());

  let revision: string | undefined;
  for (const size of [10, 100]) {
    const body = { settings: { schedule: "manual" }, document: wideGraph(size), revision };
    await page.goto("about:blank");
    ({ revision } = await tarn.api<{ revision: string }>("PUT /graphs/wide", body));
    await page.goto("/ui/transforms/wide");
    await page.getByText("Writes lake.wide_0").waitFor();
    const times = await page.evaluateHandle(() => {
      const frames: number[] = [];
      const tick = (time: number) => {
        if (document.querySelector(".dragging")) frames.push(time);
        requestAnimationFrame(tick);
      };
      requestAnimationFrame(tick);
      return frames;
    });
    const before = await busySeconds();
    await dragAround(page, page.locator('.react-flow__node[data-id="N4"]'), moves);
    const busy = (1000 * ((await busySeconds()) - before)) / moves;
    const gaps = (await times.jsonValue())
      .flatMap((time, i, all) => (i > 0 ? [time - all[i - 1]!] : []))
      .sort((a, b) => a - b);
    const at = (share: number) => gaps[Math.floor(share * (gaps.length - 1))]!.toFixed(1);
    console.log(
      `${size} nodes: frames p50 ${at(0.5)} ms, p95 ${at(0.95)} ms, worst ${at(1)} ms; ${busy.toFixed(1)} ms of the page's CPU a move`,
    );
  }
} finally {
  await browser.close();
  await tarn.stop();
}
