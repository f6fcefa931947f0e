// The end of the test: how it ended, the scores, and what they mean.

import { byId, element } from "../common.js";
import { directionOf } from "./direction.js";
import { figure, phrase, phraseWithFigures } from "./wording.js";

const paragraph = (nodes) => element("p", { dir: directionOf(nodes.filter((n) => !n.nodeType).join("")) }, ...nodes);
const sentence = (name, values) => [...phraseWithFigures(name, values), " "];

/** `wasLate` is whether this page's last answer was refused. */
export function drawEnd({ ending, last_outcome: last, result, meaning }, wasLate) {
  const missedSome = wasLate || ending === "time_up" || last === "timed_out";
  byId("farewell").textContent = phrase(ending);
  byId("saved").textContent = phrase(missedSome ? "saved_in_time" : "saved");
  byId("saved").hidden = !last;
  const traits = (result?.traits ?? []).map((trait, at) => ({ ...trait, ...meaning.traits[at] }));
  const cuts = traits.length ? meaning.cuts : null;
  const rounded = rounding(traits, cuts);
  const verdict = [
    result?.decision && cuts?.labelled && [`${phrase("decision")}: `, element("strong", {}, result.decision)],
    result?.lacking && [phrase(result.lacking)],
    cuts && aboutCuts(cuts, traits[cuts.trait], rounded),
  ];
  byId("verdict").replaceChildren(...verdict.filter(Boolean).map(paragraph));
  byId("scores").hidden = !traits.length;
  if (traits.length) drawScores(traits, rounded);
  byId("meaning").replaceChildren(...explanations(traits, rounded).map(paragraph));
  const errors = traits.flatMap(({ error }) => (error === null ? [] : [rounded.full(error)]));
  byId("errors").replaceChildren(`${phrase("error")}: `, figure(errors.join(", ")));
  byId("errors").hidden = !errors.length;
  byId("farewell").focus();
}

/** To two figures of the standard error, or more if a score would look the same as a cut. */
function rounding(traits, cuts) {
  let decimals = Math.min(3, Math.max(0, 1 - Math.floor(Math.log10(traits[0]?.error || 0.5))));
  const score = traits[cuts?.trait]?.score;
  const looksEqual = (cut) => cut !== score && cut.toFixed(decimals) === score.toFixed(decimals);
  while (decimals < 6 && cuts?.scores.some(looksEqual)) decimals++;
  const short = (value) => String(Number(value.toFixed(decimals)));
  return { short, full: (value) => Number(short(value)).toFixed(decimals) };
}

const percentileOf = (trait) => String(Math.min(99, Math.max(1, Math.round(trait.percentile))));
const nameOf = ({ trait }) => (trait ? [element("b", { className: "trait" }, element("bdi", {}, trait)), ": "] : []);

function aboutCuts({ scores, reached, is_pass_mark: isPassMark }, trait, { short }) {
  const cuts = scores.map(short);
  const [low, high] = [cuts[reached - 1], cuts[reached]];
  if (isPassMark) {
    const outcome = reached === null ? [] : sentence(reached ? "passed" : "not_passed");
    return [...nameOf(trait), ...outcome, ...sentence("pass_mark", { cut: cuts[0] })];
  }
  const place = low && high ? "between_cuts" : low ? "above_cut" : "below_cut";
  const outcome = reached === null ? [] : sentence(place, { low, high, cut: low ?? high });
  return [...nameOf(trait), ...outcome, ...sentence("cuts", { cuts: cuts.join(", ") })];
}

function drawScores(traits, { full }) {
  const columns = {
    score: (trait) => [figure(full(trait.score))],
    range: ({ range }) => phraseWithFigures("span", { low: full(range[0]), high: full(range[1]) }),
    percentile: (trait) => [figure(percentileOf(trait))],
  };
  const shown = Object.keys(columns).filter((column) => traits.some((trait) => trait[column] !== null));
  const row = (first, cells) => element("tr", {}, traits[0].trait ? first : "", ...cells);
  const headings = shown.map((column) => element("th", { scope: "col" }, phrase(column)));
  const rows = traits.map((trait) => {
    const cells = shown.map((column) => element("td", {}, ...(trait[column] === null ? ["–"] : columns[column](trait))));
    return row(element("th", { scope: "row" }, nameOf(trait)[0] ?? ""), cells);
  });
  byId("scores").replaceChildren(element("thead", {}, row(element("td"), headings)), element("tbody", {}, ...rows));
}

function explanations(traits, { short }) {
  const scaleOf = ({ mean, sd }) => ({ mean: short(mean), low: short(mean - sd), high: short(mean + sd) });
  const placed = traits.filter((trait) => trait.mean !== null && trait.score !== null);
  const isOneScale = new Set(placed.map((trait) => JSON.stringify(scaleOf(trait)))).size === 1;
  const places = placed.map((trait) => {
    const z = (trait.score - trait.mean) / trait.sd;
    return [
      ...nameOf(trait),
      ...(isOneScale ? [] : sentence("about_scale", scaleOf(trait))),
      ...sentence(z > 1 ? "high_score" : z < -1 ? "low_score" : "middle_score"),
      ...(trait.percentile === null ? [] : sentence("about_percentile", { percentile: percentileOf(trait) })),
    ];
  });
  const scale = isOneScale && sentence("about_scale", scaleOf(placed[0]));
  return [scale, ...places, traits.some(({ range }) => range) && sentence("about_range")].filter(Boolean);
}
