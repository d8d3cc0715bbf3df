// Controls whose state is kept in the URL.
import { html } from "./dom";
import { type Changes, choose, chosen, remember } from "./state";

export function searchBox(title: string, onSearch: (text: string) => void): HTMLInputElement {
  const box = html("input", {
    ...{ id: "search", type: "search", placeholder: title, "aria-label": title },
    value: chosen("search"),
    oninput: () => {
      remember({ search: box.value || null });
      onSearch(box.value);
    },
  });
  return box;
}

export function checkBox(
  id: string,
  key: keyof Changes,
  title: string,
  also: Changes = {},
): HTMLElement {
  const checked = chosen(key) !== null;
  const onchange = (): void => choose({ ...also, [key]: checked ? null : 1 });
  return html("label", {}, html("input", { id, type: "checkbox", checked, onchange }), ` ${title}`);
}

// The whole of a text, and a button that copies it.
export function copyable(text: string): HTMLElement {
  const block = html("pre", { tabindex: 0 }, text);
  // The newer clipboard interface is missing from a page that the service sends over plain HTTP.
  const onclick = (): void => {
    getSelection()?.selectAllChildren(block);
    button.textContent = document.execCommand("copy") ? "Copied" : "Selected";
  };
  const button = html("button", { onclick }, "Copy");
  return html("div", { class: "copyable" }, block, button);
}
