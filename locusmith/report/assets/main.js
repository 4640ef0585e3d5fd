// The router: renders the page named by the URL fragment, #studies or #PAGE=ID.

import { createElement, setChildren } from "report/dom.js";
import { getUrlParameters } from "report/view.js";

const main = document.querySelector("main");
const PAGE_NAMES = new Set(["studies", "study", "signal", "gene", "variant"]);
// By history entry. The browser would restore the offset before the page is rendered.
const scrollOffsets = new Map();
let shownEntryId;

const renderError = (error) =>
  createElement("p", { class: "warning", role: "alert" }, error.message);

async function showPage({ gwas }) {
  if (!history.state) history.replaceState(Math.random(), "");
  const entryId = history.state;
  const parameters = getUrlParameters();
  const defaultRoute = gwas.length === 1 ? ["study", gwas[0].study_id] : ["studies"];
  const [name, id] = [...parameters].find(([key]) => PAGE_NAMES.has(key)) ?? defaultRoute;
  main.ariaBusy = "true";
  const { renderPage } = await import(`report/pages/${name}.js`);
  const content = await renderPage(id, parameters).catch(renderError);
  if (entryId !== history.state) return; // the user navigated elsewhere while this page was loading
  setChildren(main, content);
  document.title = `${main.querySelector("h1")?.textContent ?? "Not found"} · Locusmith`;
  scrollTo(0, scrollOffsets.get(entryId) ?? 0);
  shownEntryId = entryId;
  main.ariaBusy = "false";
}

function recordScrollOffset() {
  if (history.state === shownEntryId) scrollOffsets.set(shownEntryId, scrollY);
}

history.scrollRestoration = "manual";
addEventListener("scroll", recordScrollOffset);
addEventListener("click", recordScrollOffset, { capture: true }); // scroll events lag by a frame

// These imports are dynamic, so that missing data files produce an error message.
try {
  const overviewModule = await import("report/overview.js");
  const { renderSearchBox } = await import("report/search/box.js");
  document.querySelector("header").append(renderSearchBox());
  setChildren(
    document.querySelector("footer"),
    `Made by Locusmith ${overviewModule.overview.version}.`,
  );
  addEventListener("hashchange", () => showPage(overviewModule));
  await showPage(overviewModule);
} catch (error) {
  setChildren(main, renderError(error)).ariaBusy = "false";
}
