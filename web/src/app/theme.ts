import { useLayoutEffect, useState } from "react";

const themes = ["system", "light", "dark"] as const;
const storageKey = "tarn.theme";

/** The chosen theme, and a way to go on to the next. */
export function useTheme() {
  const [theme, setTheme] = useState(() => themes.find((t) => t === localStorage.getItem(storageKey)) ?? "system");
  useLayoutEffect(() => {
    document.documentElement.dataset.theme = theme;
    localStorage.setItem(storageKey, theme);
  }, [theme]);
  return [theme, () => setTheme(themes[(themes.indexOf(theme) + 1) % themes.length]!)] as const;
}
