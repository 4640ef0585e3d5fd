// The page's view (selections, sorting and filters), which is kept in the URL fragment.

import { createElement } from "report/dom.js";

export const getUrlParameters = () => new URLSearchParams(location.hash.slice(1));

/** Replaces the `values` of `key` in the URL, without adding an entry to the history. */
export function setViewValues(key, values) {
  const parameters = getUrlParameters();
  parameters.delete(key);
  for (const value of values) if (value) parameters.append(key, value);
  history.replaceState(history.state, "", `#${parameters}`);
}

/**
 * A labelled drop-down list whose selection is in the URL. `options` are [label, value, id], where
 * `id` defaults to the label. The returned element's `getValue()` returns the selected value.
 */
export function renderViewSelect(label, options, onSelect) {
  const key = label.toLowerCase();
  const ids = options.map(([optionLabel, , id = optionLabel]) => id);
  const onchange = () => {
    setViewValues(key, [select.selectedIndex > 0 && ids[select.selectedIndex]]);
    onSelect();
  };
  const select = createElement(
    "select",
    { onchange },
    options.map(([optionLabel]) => createElement("option", {}, optionLabel)),
  );
  select.selectedIndex = Math.max(ids.indexOf(getUrlParameters().get(key)), 0);
  return Object.assign(createElement("label", {}, `${label} `, select), {
    getValue: () => options[select.selectedIndex][1],
  });
}
