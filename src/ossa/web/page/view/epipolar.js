// Where a point in one view must lie in the others.

import { ask, coalesced } from "../core/server.js";
import { changed, state, watch } from "../core/state.js";
import { nextIn, objectIn } from "../edit/drawing.js";
import { shapesNamed } from "../edit/shapes.js";

/** The landmark in hand, in each view that has it: the one pointed at, else the one to place, else the highlighted one. */
function sources() {
  const name = (state.dragging ? state.selected : state.hovered)?.name ?? nextIn(state.view)?.name ?? state.name;
  return state.project.views.flatMap((_, view) =>
    shapesNamed(objectIn(view), name)
      .filter((shape) => shape.kind === "point")
      .map(({ points: [{ x, y }] }) => ({ view, name, x, y })),
  );
}

export function followEpipolarLines() {
  const update = coalesced(async () => {
    const points = state.playing ? [] : sources();
    changed({ guides: points.length ? await ask("POST", "epipolar", { points }) : [] });
  });
  watch(() => [state.sheet.index, state.playing, sources()], update);
}
