// One trait's scores in the order taken, each with a bar of one standard error either side.

import { onScale } from "./format.js";

const [WIDTH, HEIGHT, LEFT, MARGIN] = [420, 190, 48, 30];
const MOST_DATES = 4;

function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const pair of Object.entries(attributes)) made.setAttribute(...pair);
  made.append(...children);
  return made;
}

export function chart(name, points) {
  const ends = points.flatMap(({ score, se }) => [score - se, score + se]);
  const [low, high] = [Math.min(...ends), Math.max(...ends)];
  const x = (at) => LEFT + ((at + 0.5) * (WIDTH - LEFT)) / points.length;
  const y = (score) => HEIGHT - MARGIN - ((score - low) * (HEIGHT - 2 * MARGIN)) / (high - low || 1);
  const grid = [low, (low + high) / 2, high].flatMap((level) => [
    shape("path", { class: "grid", d: `M${LEFT},${y(level)}H${WIDTH}` }),
    shape("text", { x: LEFT - 6, y: y(level) + 4, "text-anchor": "end" }, onScale(level, points[0].scale)),
  ]);
  const marks = points.flatMap(({ score, se, at: stamp }, at) => [
    shape("path", { stroke: "currentColor", d: `M${x(at)},${y(score - se)}V${y(score + se)}` }),
    shape("circle", { fill: "currentColor", cx: x(at), cy: y(score), r: 4 }),
    at % Math.ceil(points.length / MOST_DATES) ? ""
      : shape("text", { x: x(at), y: HEIGHT - 8, "text-anchor": "middle" }, new Date(stamp).toLocaleDateString()),
  ]);
  const line = points.map(({ score }, at) => `${x(at)},${y(score)}`).join(" ");
  const caption = `${name} over time, with standard errors`;
  return shape("svg", { class: "chart", viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": caption },
    shape("text", { x: 0, y: 14 }, caption),
    ...grid,
    shape("polyline", { points: line, fill: "none", stroke: "currentColor", "stroke-width": 2 }),
    ...marks);
}
