/* One episode. A trajectory is proto JSON, so an empty string, an empty list or a zero may be absent. */

const shownLayers = { truth: true, initial: true, current: true };
const LAYER_NAMES = { truth: "true", initial: "initial", current: "current" };

function showDetail(row, episode) {
  const problem = episode.not_replayed ? null : episode.trajectory?.problem;
  const metrics = Object.entries(episode.metrics ?? {}).sort().map(([name, value]) => metric(name, value));
  if (row.score !== null && episode.raw_score !== row.score) metrics.push(metric("raw_score", episode.raw_score));
  const source = episode.source_id ? el("span.muted", episode.source_id) : null;
  const view = problem?.text_qa ? questionView : problem?.annotation && episode.steps ? annotationView : genericView;
  const parts = [
    el("div.heading", el("h2", episodeName(row)), source, scorePill(row)),
    episode.reason && el("p.notice", episode.reason),
    episode.feedback && el("p.feedback", episode.feedback),
    metrics.length && el("dl.inline", figures(metrics)),
    view(episode),
  ];
  byId("detail").replaceChildren(...parts.filter(Boolean));
}

function episodeName(row) {
  return `${row.task} #${row.index}${row.repeat ? `, repeat ${row.repeat}` : ""}`;
}

function scorePill(row) {
  return el(`span.pill.${tone(row.score)}`, row.score === null ? row.status : fixed(row.score, 2));
}

function questionView({ trajectory, turns = [] }) {
  const { question, context, answers = [] } = trajectory.problem.text_qa;
  const action = trajectory.actions?.at(-1);
  const absent = (text) => el("span.muted", text);
  const text = action?.answer ? action.answer.answer : action && actionText(action);
  const given = text || absent(action ? "empty" : "none");
  const accepted = [...new Set(answers)].map((answer) => el("span.chip", answer));
  return el(
    "div.question",
    el("h3", question),
    el(
      "dl.answers",
      figures([
        ["Answer given", [given, action?.unparsed ? el("p.error", `Invalid: ${action.unparsed.reason ?? ""}`) : null]],
        ["Accepted", accepted.length ? accepted : absent("unanswerable")],
      ]),
    ),
    context ? el("p.context", marked(context, answers)) : null,
    turns.map((turn) => el("div", el("div.preview.muted", "The model's reply"), turnParts(turn))),
  );
}

/** The context, with the first place where an accepted answer stands in it marked. */
function marked(context, answers) {
  const answer = answers.find((text) => text && context.includes(text));
  if (!answer) return context;
  const start = context.indexOf(answer);
  return [context.slice(0, start), el("mark", answer), context.slice(start + answer.length)];
}

function annotationView(episode) {
  const { initial, truth = [] } = episode.trajectory.problem.annotation;
  const states = [new Map((initial.annotations ?? []).map((box) => [box.id, box]))];
  const touched = [undefined];
  for (const { changed, removed } of episode.steps) {
    const state = new Map(states.at(-1));
    touched.push(changed[0] ?? state.get(removed[0]));
    removed.forEach((id) => state.delete(id));
    changed.forEach((box) => state.set(box.id, box));
    states.push(state);
  }

  let step = episode.steps.length;
  let sceneId = 0;
  const stage = el("div.stage");
  const strip = el("div.strip");
  const position = el("span.position.muted");
  const slider = withProperties(el("input"), { type: "range", min: 0, max: step, ariaLabel: "Step" });
  const back = withProperties(el("button", "‹"), { ariaLabel: "Previous step", onclick: () => go(step - 1) });
  const forward = withProperties(el("button", "›"), { ariaLabel: "Next step", onclick: () => go(step + 1) });
  const opening = stepItem("Start", folded("Scene description", initial.scene_description ?? ""));
  const items = [opening, ...stepItems(episode)];
  const timeline = el("ol.timeline", items);
  items.forEach((item, number) => (item.onclick = () => go(number)));
  slider.oninput = () => go(Number(slider.value));

  function picture(id) {
    const all = { truth, initial: [...states[0].values()], current: [...states[step].values()] };
    const layers = Object.entries(all)
      .filter(([layer]) => shownLayers[layer])
      .map(([layer, boxes]) => [layer, boxes.filter((box) => (box.scene_id ?? 0) === id)]);
    return QagymScene.draw(initial.scenes[id], Object.fromEntries(layers), { highlight: touched[step]?.id });
  }

  function draw() {
    stage.replaceChildren(picture(sceneId));
    const thumbnail = (_, id) =>
      withProperties(el("button", picture(id), `scene ${id}`), {
        ariaPressed: id === sceneId,
        onclick: () => ((sceneId = id), draw()),
      });
    if (initial.scenes.length > 1) strip.replaceChildren(...initial.scenes.map(thumbnail));
  }

  function go(number) {
    slider.value = step = number;
    if (touched[step]) sceneId = touched[step].scene_id ?? 0;
    position.textContent = `step ${step} of ${episode.steps.length}`;
    back.disabled = step === 0;
    forward.disabled = step === episode.steps.length;
    items.forEach((item, index) => (item.ariaCurrent = index === step ? "step" : null));
    // scrollIntoView would move the whole page as well.
    requestAnimationFrame(() => {
      const top = items[step].offsetTop - timeline.scrollTop;
      const overhang = top + items[step].offsetHeight - timeline.clientHeight;
      timeline.scrollTop += Math.min(top, Math.max(0, overhang));
    });
    draw();
  }

  const legend = Object.entries(LAYER_NAMES).map(([layer, name]) => {
    const onchange = (event) => ((shownLayers[layer] = event.target.checked), draw());
    const box = withProperties(el("input"), { type: "checkbox", checked: shownLayers[layer], onchange });
    return el(`label.${layer}`, box, el("span.swatch"), name);
  });
  go(step);
  const controls = el("div.controls", back, slider, forward, position);
  return el("div.replay", el("div", controls, stage, el("div.legend", legend), strip), el("div.beside", timeline));
}

/** Another package's task, an episode that could not be replayed, or one that failed before it had a trajectory. */
function genericView(episode) {
  return el(
    "div.generic",
    episode.not_replayed ? el("p.notice", `Shown as stored, without a replay: ${episode.not_replayed}`) : null,
    episode.opening ? el("pre", episode.opening) : null,
    episode.trajectory ? folded("Problem", JSON.stringify(episode.trajectory.problem, null, 2)) : null,
    el("ol.timeline", stepItems(episode)),
  );
}

function stepItems({ trajectory, steps = [], turns = [] }) {
  const actions = Array.isArray(trajectory?.actions) ? trajectory.actions : [];
  return Array.from({ length: Math.max(actions.length, turns.length) }, (_, index) => {
    const { reward = trajectory?.rewards?.[index], error, text } = steps[index] ?? {};
    const [name] = Object.keys(actions[index] ?? { turn: null });
    const colour = reward > 0 ? "good" : reward < 0 ? "bad" : "muted";
    const title = [
      el("span.muted", index + 1),
      name === "custom" ? actions[index].custom["@type"].split(".").at(-1) : (name ?? "no action"),
      error ? el("span.pill.bad", "invalid") : null,
      el(`span.reward.${colour}`, signed(reward)),
    ];
    return stepItem(title, [
      actions[index] ? el("code", actionText(actions[index])) : null,
      error ? el("p.error", error) : null,
      ...(turns[index] ? turnParts(turns[index]) : []),
      text ? folded("Observation", text) : null,
    ]);
  });
}

function stepItem(title, parts) {
  return el("li", el("div.title", title), parts);
}

function actionText(action) {
  if (action.unparsed) return action.unparsed.raw_text ?? "";
  const short = (_, value) => (typeof value === "number" ? Number(value.toFixed(4)) : value);
  return Object.entries(Object.values(action)[0] ?? {})
    .filter(([name]) => name !== "@type")
    .map(([name, value]) => `${name}=${JSON.stringify(value, short)}`)
    .join(" ");
}

function turnParts(turn) {
  const said = turn.messages.find((message) => message.role === "assistant");
  if (!said) return []; // a further action from the reply before
  const sent = turn.messages.filter((message) => message !== said);
  const calls = (said.tool_calls ?? []).map(({ function: call }) => `${call.name}(${call.arguments})`);
  const cost = [
    Number.isInteger(turn.prompt_tokens) && `${whole(turn.prompt_tokens)} in`,
    Number.isInteger(turn.completion_tokens) && `${whole(turn.completion_tokens)} out`,
    `${fixed(turn.latency_s, 2)} s`,
    turn.retries && `${turn.retries} ${turn.retries === 1 ? "retry" : "retries"}`,
  ];
  return [
    said.content ? el("p.said", said.content) : null,
    el(
      "div.more",
      folded("Prompt", sent.map(({ role, content }) => `[${role}]\n${content}`).join("\n\n")),
      turn.reasoning ? folded("Reasoning", turn.reasoning) : null,
      calls.length ? folded("Calls", calls.join("\n")) : null,
      el("span.cost", cost.filter(Boolean).join(" · ")),
    ),
  ];
}
