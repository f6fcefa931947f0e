// Numbers, times and results in words.

import { element } from "../common.js";

export const count = (number, one, many = `${one}s`) => `${number.toLocaleString("en")} ${number === 1 ? one : many}`;
export const percent = (rate) => `${(100 * rate).toFixed(1)}%`;
export const words = (name) => name.replaceAll("_", " ");

export function time(stamp) {
  return stamp ? new Date(stamp).toLocaleString([], { dateStyle: "medium", timeStyle: "short" }) : "";
}

/** To about a hundredth of the scale's SD: 0.05 on θ, 50.5 on T, 505 where the SD is 100. */
export function onScale(value, scale) {
  const digits = 2 - Math.round(Math.log10(scale?.sd ?? 1));
  return value?.toFixed(Math.min(Math.max(digits, 0), 6)) ?? "∞";
}

/** Each trait's score and SE, or why there is none. A pilot has items, but none that is scored. */
export function scores({ scores: traits, status, items }) {
  if (status === "no_answers" && items) return "not scored";
  if (!traits.length) return status ? words(status) : "";
  const each = ({ trait, score, se, scale }) => `${trait ?? ""} ${onScale(score, scale)} (${onScale(se, scale)})`;
  return traits.map(each).join(", ").trim();
}

export function decision({ report }) {
  return report.no_decision ? `none: ${words(report.no_decision)}` : (report.decision ?? "");
}

/** A cell's content, with smaller lines under it. */
export function withNotes(content, ...notes) {
  return [content, ...notes.filter(Boolean).map((note) => element("small", {}, note))].filter(Boolean);
}

export const flag = (text) => element("span", { className: "flag" }, text);

/** Users' text, which may run right to left without turning its neighbours round. */
export const isolated = (text) => element("bdi", {}, text);

export function person({ examinee, group, attributes }) {
  const known = [group, ...Object.values(attributes)].filter((text) => text && !examinee.includes(text));
  return withNotes(isolated(examinee), known.join(" · "));
}
