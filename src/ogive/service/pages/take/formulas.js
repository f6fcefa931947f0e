// A formula as one line of text. Browsers leave MathML out of a control's name for screen readers.

const grouped = (text) => (/^[\p{L}\p{N}.,]*$/u.test(text) ? text : `(${text})`);

const LAYOUTS = {
  annotation: () => "",
  mphantom: () => "",
  mfrac: (parts) => parts.map(grouped).join("/"),
  msup: (parts) => parts.map(grouped).join("^"),
  msub: (parts) => parts.map(grouped).join("_"),
  msubsup: ([base, low, high]) => `${base}_${grouped(low)}^${grouped(high)}`,
  munderover: (parts) => LAYOUTS.msubsup(parts),
  msqrt: (parts) => `√${grouped(parts.join(" "))}`,
  mroot: ([base, degree]) => `${grouped(base)}^(1/${grouped(degree)})`,
  mtr: (cells) => cells.join(", "),
  mtable: (rows) => rows.join("; "),
};

export function asLine(node) {
  const parts = node.children.length ? [...node.children].map(asLine) : [node.textContent];
  return (LAYOUTS[node.localName]?.(parts) ?? parts.join(" ")).trim();
}
