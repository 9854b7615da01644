// Moving a point. On a proposal, the model then refits the rest around every point that a person has placed.

import { ask, coalesced } from "../core/server.js";
import { changed, state } from "../core/state.js";
import { byHand, isProposed, joinedPoints, rejoinBranches } from "./shapes.js";

let refitting = Promise.resolve();

/** Settles once the model's answer to the last move is in the sheet. */
export const settled = () => refitting;

export class Move {
  /** With `alone`, the rest stay where they are. */
  constructor(address, alone) {
    this.sheet = state.sheet;
    this.address = address;
    this.object = this.sheet.find(address);
    const shape = this.sheet.shape(address);
    this.points = joinedPoints(this.object, shape, shape.points[address.index]);
    this.follows = !alone && state.status.trained && this.object.shapes.some(isProposed);
    this.refit = coalesced(() => this.#refit());
    this.sheet.begin();
  }

  to(place) {
    for (const point of this.points) Object.assign(point, byHand(place));
    if (this.follows) refitting = this.refit().catch(this.#giveUp);
    changed();
  }

  async end() {
    rejoinBranches(this.object, state.pen && this.sheet.shape(state.pen));
    this.sheet.commit();
    if (!this.follows) return;
    await refitting;
    this.sheet.commit();
  }

  #giveUp = (refusal) => {
    if (this.follows) reportError(refusal);
    this.follows = false;
  };

  async #refit() {
    const { sheet } = this;
    const objects = sheet.objects.filter((object) => object.instance === this.address.instance);
    const sent = objects.map((object) => object.shapes.map((shape) => [...shape.points]));
    const fitted = await ask("POST", `items/${sheet.index}/refit`, { objects });
    // Only the very points that were sent are updated, so an edit or an undo made meanwhile stands.
    sent.forEach((shapes, o) =>
      shapes.forEach((points, s) =>
        points.forEach((point, p) => {
          if (point.origin === "model") Object.assign(point, fitted[o].shapes[s].points[p], { origin: "model" });
        }),
      ),
    );
    changed();
  }
}
