// The second half of a double click must not land on whatever the first half brought up.

const DOUBLE_MILLISECONDS = 350;
const SAME_PLACE_PIXELS = 12;

/** `screen` returns something that changes whenever the page moves on. */
export function ignoreCarriedClicks(screen) {
  let first;
  const isRepeat = (click) => {
    const isNear = Math.hypot(click.clientX - first.x, click.clientY - first.y) < SAME_PLACE_PIXELS;
    const isSoon = click.timeStamp - first.time < DOUBLE_MILLISECONDS;
    // Some browsers do not count taps as they count clicks.
    return click.detail > 1 || (isNear && isSoon && click.pointerType !== "mouse");
  };
  const check = (click) => {
    if (!click.detail) return; // It came from a keyboard, or from a label.
    if (first && first.screen !== screen() && isRepeat(click)) {
      click.preventDefault();
      click.stopPropagation();
    } else {
      first = { x: click.clientX, y: click.clientY, time: click.timeStamp, screen: screen() };
    }
  };
  addEventListener("click", check, true);
}
