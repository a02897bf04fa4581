import { expect, review, test } from "./harness.ts";

test("a link signs in once, and so does an admin token", async ({ page, tarn, refusals }) => {
  const home = page.getByRole("heading", { name: "Pipeline" });
  const link = tarn.signInLink();
  await page.context().clearCookies();
  await page.goto(link);
  await expect(home).toBeVisible();
  expect(page.url()).toBe(`${tarn.url}/ui/`);

  refusals.push(401);
  await page.getByRole("button", { name: "Sign out" }).click();
  await expect(page.getByRole("heading", { name: "Sign in to Tarn" })).toBeVisible();
  await page.goto(link);
  await expect(page.getByText("That link is wrong, used or expired.")).toBeVisible();
  const token = page.getByLabel("Or paste an admin token");
  await token.fill("wrong");
  await token.press("Enter");
  await expect(page.getByText("That token is wrong")).toBeVisible();
  await review(page, "sign-in");
  await token.fill(tarn.token);
  await token.press("Enter");
  await expect(home).toBeVisible();

  tarn.cli("token", "revoke", "browser");
  await tarn.api("POST /pause", {});
  await expect(token).toBeVisible();
});
