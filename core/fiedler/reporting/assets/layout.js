// A force-directed layout for a few hundred nodes, about one unit apart: all pairs repel, edges attract, and gravity
// pulls to the origin. It starts from a spiral, so the same nodes always get the same positions.
const LAYOUT_STEP_COUNT = 150;
const GOLDEN_ANGLE = 2.4;
const GRAVITY = 0.5;

function computeSpiralPosition(index) {
  const radius = Math.sqrt(index + 0.5) * 0.6;
  return [radius * Math.cos(GOLDEN_ANGLE * index), radius * Math.sin(GOLDEN_ANGLE * index)];
}

// Adds a pair's force to `forces`. `getScale` maps their distance to a multiple of their offset; positive repels.
function addPairForce(positions, forces, first, second, getScale) {
  const offsetX = positions[first][0] - positions[second][0];
  const offsetY = positions[first][1] - positions[second][1];
  const scale = getScale(Math.sqrt(offsetX * offsetX + offsetY * offsetY) + 0.01);
  forces[first][0] += offsetX * scale;
  forces[first][1] += offsetY * scale;
  forces[second][0] -= offsetX * scale;
  forces[second][1] -= offsetY * scale;
}

function computeLayout(nodeCount, edgePairs) {
  const positions = makeRange(nodeCount).map(computeSpiralPosition);
  // Weaker attraction keeps a dense group from collapsing.
  const attraction = nodeCount / Math.max(edgePairs.length, nodeCount);
  const getRepulsion = (distance) => 1 / (distance * distance);
  const getAttraction = (distance) => -attraction * distance;

  for (let step = 0; step < LAYOUT_STEP_COUNT; step++) {
    const forces = positions.map(([x, y]) => [-GRAVITY * x, -GRAVITY * y]);
    for (let first = 0; first < nodeCount; first++) {
      for (let second = 0; second < first; second++) {
        addPairForce(positions, forces, first, second, getRepulsion);
      }
    }
    for (const [first, second] of edgePairs) {
      addPairForce(positions, forces, first, second, getAttraction);
    }
    const temperature = 0.1 * Math.sqrt(nodeCount) * (1 - step / LAYOUT_STEP_COUNT) ** 2;
    forces.forEach(([forceX, forceY], node) => {
      const scale = Math.min(0.3, temperature / (Math.hypot(forceX, forceY) + 1e-9));
      positions[node][0] += forceX * scale;
      positions[node][1] += forceY * scale;
    });
  }
  return positions;
}
