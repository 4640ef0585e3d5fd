// The search box and its list of results, which follows the ARIA combobox pattern.

import { createElement, setChildren } from "report/dom.js";
import { findMatches } from "report/search/matches.js";

const MAX_RESULTS = 12;
const ARROW_STEPS = { ArrowDown: 1, ArrowUp: -1 };

export function renderSearchBox() {
  const list = createElement("ul", { id: "search-results", role: "listbox", hidden: "" });
  const input = createElement("input", {
    type: "search",
    role: "combobox",
    placeholder: "Gene, variant, trait, tissue or 9:22,100,000",
    autocomplete: "off",
    "aria-label": "Search",
    "aria-controls": list.id,
    oninput: updateResults,
    onfocus: updateResults,
    onblur: () => setListVisible(false),
    onkeydown,
  });
  let matches = [];
  let activeIndex = -1;
  let listedQuery = "";

  function setListVisible(isVisible) {
    list.hidden = !isVisible;
    input.ariaExpanded = String(isVisible);
  }

  function setActiveIndex(index) {
    activeIndex = index;
    const options = [...list.querySelectorAll("[role=option]")];
    for (const option of options) option.ariaSelected = String(option === options[index]);
    input.setAttribute("aria-activedescendant", options[index]?.id ?? "");
  }

  async function updateResults() {
    const query = input.value.trim();
    if (query !== listedQuery) {
      const result = await findMatches(query).catch(({ message }) => ({ matches: [], message }));
      if (query !== input.value.trim()) return; // a later keystroke superseded this one
      [listedQuery, matches] = [query, result.matches.slice(0, MAX_RESULTS)];
      setChildren(
        list,
        Boolean(result.message) && createElement("li", { class: "note" }, result.message),
        matches.map(renderOption),
      );
      // With a message, the matches are only suggestions, which Enter must not open.
      setActiveIndex(result.message ? -1 : 0);
    }
    setListVisible(Boolean(query) && document.activeElement === input);
  }

  const renderOption = (match, index) =>
    createElement(
      "li",
      { id: `search-result-${index}`, role: "option", onclick: () => openMatch(match) },
      match.name,
      createElement("small", {}, match.description),
    );

  function openMatch({ url }) {
    input.value = "";
    input.blur();
    location.assign(url);
  }

  function onkeydown(event) {
    const step = ARROW_STEPS[event.key];
    if (event.key === "Escape") setListVisible(false);
    if (!step || !matches.length || !input.value.trim()) return;
    event.preventDefault();
    setListVisible(true);
    const previousIndex = step < 0 ? Math.max(activeIndex, 0) : activeIndex;
    setActiveIndex((previousIndex + step + matches.length) % matches.length);
  }

  async function onsubmit(event) {
    event.preventDefault();
    await updateResults();
    if (listedQuery === input.value.trim() && matches[activeIndex]) openMatch(matches[activeIndex]);
  }

  list.onmousedown = (event) => event.preventDefault(); // a blur would hide the list before the click
  return createElement("form", { role: "search", onsubmit }, input, list);
}
