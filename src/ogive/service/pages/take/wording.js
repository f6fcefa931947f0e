// The page's phrases, in the design's language.

import { element } from "../common.js";

// Until the server has been reached, these are all that the page can say.
let wording = {
  offline: "No connection. Trying again.",
  blocked: "Your network blocked this (error {status}). Keep this page open, and ask for help.",
};

export function useWording(phrases) {
  wording = phrases;
}

export const phrase = (name, values = {}) =>
  wording[name].replace(/\{(\w+)\}/g, (whole, key) => values[key] ?? whole);

/** A number that keeps its minus sign on the left, whichever way the text around it runs. */
export const figure = (text) => element("bdi", { dir: "ltr" }, text);

/** A phrase as nodes, for values that are figures. */
export const phraseWithFigures = (name, values = {}) =>
  wording[name].split(/\{(\w+)\}/).map((part, at) => (at % 2 ? figure(values[part] ?? part) : part));

export function duration(seconds) {
  const whole = Math.ceil(Math.max(seconds, 0));
  const parts = [Math.floor(whole / 3600), Math.floor(whole / 60) % 60, whole % 60];
  const padded = parts.slice(whole < 3600 ? 1 : 0).map((part) => String(part).padStart(2, "0"));
  return padded.join(":").replace(/^0/, "");
}
