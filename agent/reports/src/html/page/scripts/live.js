// A page from `heapmon serve` fetches newer figures, and says so when there are none.

const SHORTEST_REST_MILLIS = 5000;
/** The rest after an update, as a multiple of the time that it took. A large profile costs the JVM more. */
const REST_FACTOR = 20;

class LiveUpdates {
  #timer = 0;
  /** An answer counts only if no later question has been asked. */
  #questions = 0;
  #isPaused = false;
  #isCollecting = false;
  #isOverdue = false;
  /** The JVMs that have left a sum. @type {number[]} */
  #gone = [];
  #served;
  #taken;

  /** @param {Served} served @param {(newer: PageData) => void} onData */
  constructor(served, onData) {
    this.#served = served;
    this.#taken = new Date(performance.timeOrigin - served.ageMillis);
    this.onData = onData;
    find("#pause").addEventListener("click", () => {
      this.#isPaused = !this.#isPaused;
      this.#questions += Number(this.#isPaused && !this.#isCollecting);
      this.#updateIfWatched();
    });
    find("#collect").addEventListener("click", () => this.#isCollecting || this.#update(true));
    for (const event of ["visibilitychange", "selectionchange"])
      document.addEventListener(event, () => this.#isOverdue && this.#updateIfWatched());
    this.#showStatus();
    this.#rest(0);
  }

  /** @param {number} busyMillis */
  #rest(busyMillis) {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#updateIfWatched(), Math.max(SHORTEST_REST_MILLIS, REST_FACTOR * busyMillis));
  }

  /** A hidden tab costs the JVM nothing, and text that is being copied stays. */
  #updateIfWatched() {
    this.#isOverdue = this.#isPaused || document.hidden || getSelection()?.isCollapsed === false;
    if (this.#isOverdue || this.#isCollecting) this.#showStatus();
    else this.#update(false);
  }

  /** @param {boolean} collects */
  async #update(collects) {
    clearTimeout(this.#timer);
    const [question, started] = [++this.#questions, performance.now()];
    this.#isCollecting = collects;
    this.#showStatus();
    const answer = await this.#ask(collects);
    if (question !== this.#questions) return;
    this.#isCollecting = false;
    const { served } = answer;
    if ("summary" in answer) {
      this.#gone.push(...this.#served.pids.filter((pid) => !served.pids.includes(pid)));
      this.#taken = new Date();
      this.onData(answer);
    }
    this.#served = { ...served, pids: served.trouble ? this.#served.pids : served.pids };
    keepingPlace(() => this.#showStatus());
    this.#rest(collects || served.trouble ? 0 : performance.now() - started);
  }

  /** @param {boolean} collects @returns {Promise<PageData & {served: Served} | {served: Served}>} */
  async #ask(collects) {
    const query = new URLSearchParams(location.search);
    if (collects) query.set("gc", "1");
    /** @param {string} cause */
    const failure = (cause) => ({ served: { ...this.#served, trouble: { ended: false, cause } } });
    try {
      const response = await fetch(`report.json?${query}`);
      return response.ok ? await response.json() : failure(`The server says: ${(await response.text()).trim()}.`);
    } catch {
      return this.#served.trouble?.ended ? { served: this.#served } : failure("heapmon serve does not answer.");
    }
  }

  #showStatus() {
    const { trouble, canCollect, pids } = this.#served;
    const state = trouble ? (trouble.ended ? "Ended" : "No answer") : this.#isOverdue ? "Paused" : "Live";
    const time = this.#taken.toLocaleTimeString();
    const age =
      pids.length === 0 ? "" : trouble ? `These are the last figures, from ${time}.` : `Figures from ${time}.`;
    const gone = this.#gone.slice(-3).map((pid) => `JVM ${pid} has exited.`);
    find("#live").hidden = false;
    find("#live").dataset.state = state;
    find("#live").classList.toggle("alone", pids.length === 0);
    // A screen reader announces each change of this.
    if (find("#live b").textContent !== state) find("#live b").textContent = state;
    const held = state === "Paused" && !this.#isPaused ? "They stay while text is selected." : "";
    const words = [trouble?.cause, age, held, ...gone].filter(Boolean).join(" ");
    if (find("#live p").textContent !== words) find("#live p").textContent = words;
    find("#pause").textContent = this.#isPaused ? "Resume" : "Pause";
    find("#pause").hidden = trouble?.ended === true && !this.#isPaused;
    find("#collect").textContent = this.#isCollecting ? "Collecting…" : "Collect the heap (pauses the JVM)";
    find("#collect").hidden = !canCollect || trouble !== null;
    showCollectionAdvice(this.#served);
  }
}

/** How to get the collection that the figures or the verdicts ask for. @param {Served | null} served */
function showCollectionAdvice(served) {
  const { needsCollection, pid } = report.summary;
  const isAsked = needsCollection || report.leaks?.findings.some(({ detail }) => detail.includes("--gc"));
  /** @param {string} words */
  const command = (words) => element("code", {}, `heapmon ${words}`);
  const how = () => {
    if (served?.canCollect) return ["press “Collect the heap” above."];
    const jvm = served?.pids.length === 1 ? served.pids[0] : "PID";
    const button = command("serve --allow-gc");
    if (served) return ["run ", command(`top ${jvm} --gc`), ", and this page follows. ", button, " adds a button."];
    const [run, dump] = [command("run --gc"), command(`dump ${pid ?? "PID"} --gc -o heap.html`)];
    return pid === null ? ["profile with ", run, " or ", dump, "."] : ["run ", dump, "."];
  };
  const advice = element("span", {}, "To collect the whole heap, which pauses the JVM, ", ...how());
  if (find("#advice").textContent !== advice.textContent) find("#advice").replaceChildren(advice);
  find("#advice").hidden = !isAsked || Boolean(served?.trouble);
}
