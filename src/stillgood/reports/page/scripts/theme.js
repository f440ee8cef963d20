// Light or dark: as the system has it, until the reader chooses.

const THEME_KEY = "stillgood theme";
const rootStyle = document.documentElement.style;

/** A browser may refuse a page its storage, and the choice then lasts until a reload. */
function withStorage(use) {
  try {
    return use(localStorage);
  } catch {
    return null;
  }
}

rootStyle.colorScheme = withStorage((storage) => storage.getItem(THEME_KEY)) ?? "";
document.getElementById("theme").addEventListener("click", () => {
  const chosen = rootStyle.colorScheme;
  const dark = chosen ? chosen === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  rootStyle.colorScheme = dark ? "light" : "dark";
  withStorage((storage) => storage.setItem(THEME_KEY, rootStyle.colorScheme));
});
