// One node: a bar for each GPU, and on demand who holds which slice of it.

const DEVICES_PER_PAGE = 32;
const HOLDERS_PER_PAGE = 24;

function holderName(slice) {
  if (!slice.pods) return `claim ${slice.claim}`;
  return slice.pods.length === 1 ? slice.pods[0] : `${slice.pods[0]} +${slice.pods.length - 1}`;
}

/** The memory in use and its peak, as parts of the reservation. */
function drawUse({ used = 0, peak = 0 }) {
  return element("i.use", { "--used": used, "--peak": peak });
}

function drawStretch(slices, device, node) {
  const matching = slices.find((slice) => sliceMatches(slice, device, node));
  const slice = matching ?? slices[0];
  const name = holderName(slice) + (slices.length > 1 ? ` +${slices.length - 1}` : "");
  const use = slices.length === 1 && slice.use;
  return element(
    `span.slice.${matching ? "" : "dimmed"}.${slice.fails ? "fails" : ""}`,
    {
      "--start": slice.start,
      "--size": slice.size,
      "--hue": colourOf(slice.namespace),
      title: `${slice.namespace}/${name}: ${slice.amount}${use ? `; ${use.text}` : ""}`,
    },
    element("b", slice.fails && `${SIGNS.bad} `, name),
    element("span", [slice.amount, use?.brief, slice.namespace].filter(Boolean).join(" · ")),
    use?.drawn && drawUse(use),
  );
}

/** Holders that reserve nothing have no width to draw, so they are named. */
function drawSharers(slices, device, node) {
  const draw = (slice) =>
    element(
      `span.sharer.${sliceMatches(slice, device, node) ? "" : "dimmed"}`,
      swatch(slice.namespace),
      holderName(slice),
    );
  const rest = slices.length - HOLDERS_PER_PAGE;
  return element(
    "span.sharers",
    element("span.faint", slices.every((slice) => slice.admin) ? "Admin access" : "No limit"),
    slices.slice(0, HOLDERS_PER_PAGE).map(draw),
    rest > 0 && element("span.faint", `and ${figure(rest)} more`),
  );
}

function drawBar(device, node) {
  let end = device.fullness;
  const vacant = (device.freeInstances ?? []).map(({ profile, start = 0, size }) => {
    const properties = { "--start": start, "--size": size, title: `${profile}: free` };
    end = Math.max(end, start + size);
    return element("span.slice.vacant", properties, element("b", "free"), element("span", profile));
  });
  const track = element(
    "span.track",
    { "--scale": Math.max(1, end) },
    stretches(device).map((slices) => drawStretch(slices, device, node)),
    vacant,
    device.overbooked && element("span.limit", { title: "The device's capacity ends here" }),
  );
  const sharers = device.slices.filter((slice) => slice.size === 0);
  return element(
    `span.bar.${device.taints ? "tainted" : ""}`,
    (end > 0 || sharers.every((slice) => slice.admin)) && track,
    sharers.length > 0 && drawSharers(sharers, device, node),
  );
}

function drawHolder(slice, device, node) {
  const notes = [
    slice.instance,
    slice.pods ? slice.claim && `claim ${slice.claim}` : "used by no pod",
    slice.running && "running already",
    slice.use?.text,
    slice.held,
  ];
  return element(
    `div.holder.${sliceMatches(slice, device, node) ? "" : "dimmed"}`,
    swatch(slice.namespace),
    element(
      "span",
      element("b", fullNames(slice).join(", ") || `${slice.namespace}/${slice.claim}`),
      " ",
      slice.fails && badge("bad", "fails to start"),
      slice.use?.idle && badge("warning", "idle"),
      " ",
      element("span.faint", notes.filter(Boolean).join(" · ")),
    ),
    element("span.amount", slice.amount),
  );
}

function drawDeviceDetails(device, node) {
  const fact = (name, value) => value && element("p.fact", element("span.faint", name), value);
  return [
    paged(device.slices, HOLDERS_PER_PAGE, (slice) => drawHolder(slice, device, node)),
    device.slices.length === 0 && element("p.faint", "No pod is using it."),
    fact("Room for", device.room),
    fact("Free instances", device.freeInstances?.map(({ profile }) => profile).join(", ")),
    fact("Taints", device.taints?.join(", ")),
  ];
}

function drawDevice(device, node, open) {
  const label = element(
    "span.label",
    element("b", device.name),
    troubles(device).map(([tone, text]) => badge(tone, text)),
    element("span.state", device.state),
  );
  const summary = [label, drawBar(device, node)];
  return disclosure("device", open, summary, () => drawDeviceDetails(device, node));
}

/** "8 × NVIDIA H100, 2 × dra.net". */
function hardware(node) {
  const models = [...groupBy(node.devices, (device) => device.model)];
  const count = (devices) => sum(devices, (device) => Math.max(device.gpus, 1));
  return models.map(([model, devices]) => `${count(devices)} × ${model}`).join(", ");
}

function drawNode(node, open) {
  return element(
    "article.card.node",
    element("div.heading", element("h3", nodeName(node)), element("span.faint", hardware(node))),
    node.obstacles?.map((obstacle) => element("p.fact", badge("warning", "Node"), obstacle)),
    paged(drawnDevices(node), DEVICES_PER_PAGE, (device) => drawDevice(device, node, open)),
  );
}
