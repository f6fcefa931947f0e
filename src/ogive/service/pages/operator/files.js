// Handing things to the operator: downloads and the clipboard.

import { element } from "../common.js";
import { address, call } from "./api.js";

const FORMAT = "ogive-format";
const menus = [...document.querySelectorAll("select.format")];

for (const menu of menus) {
  menu.append(new Option("CSV", "csv"), new Option("Excel", "xlsx"));
  menu.value = localStorage[FORMAT] ?? "csv";
  menu.onchange = () => menus.forEach((other) => (other.value = localStorage[FORMAT] = menu.value));
}

async function save(name, fetchAs) {
  const kind = menus[0].value;
  const content = await (await fetchAs(kind)).blob().catch(() => {
    throw new Error("The download was cut off. Try again.");
  });
  // Without a byte-order mark, Excel reads CSV in a local code page.
  const href = URL.createObjectURL(kind === "csv" ? new Blob(["\ufeff", content]) : content);
  element("a", { href, download: `${name}.${kind}` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}

export function saveExport(design, table) {
  return save(`${design}-${table}`, (kind) => call("GET", address(`exports/${table}.${kind}`, { design })));
}

export function saveTable(name, columns, rows) {
  return save(name, (kind) => call("POST", `spreadsheet.${kind}`, { columns, rows }));
}

export async function copy(text) {
  if (navigator.clipboard) {
    await navigator.clipboard.writeText(text);
  } else {
    // A page that came over plain HTTP has only the older way.
    const write = (event) => {
      event.clipboardData.setData("text/plain", text);
      event.preventDefault();
    };
    document.addEventListener("copy", write, { once: true });
    if (!document.execCommand("copy")) throw new Error("This browser did not allow copying.");
  }
  return "Copied.";
}
