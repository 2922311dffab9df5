// Asks the routes of src/view/routes.c.
import { Job, type Form } from "../live/job";
import { readPicture, type Picture } from "../timeline/strips";
import { Reader } from "./bytes";
import { unpackCube, type Cube, type Cut, type PackedCube } from "./cube";
import { unpackFacts, unpackLists, type Facts, type Lists, type Trees } from "./facts";
import { rangesText } from "./ranges";
import type * as types from "./source";

const KEPT_ANSWERS = 64;

function encode(form: Form): string {
  const given = Object.entries(form).filter(([, value]) => value !== undefined);
  return new URLSearchParams(given.map(([name, value]) => [name, String(value)])).toString();
}

async function post(route: string, form: Form): Promise<Response> {
  const response = await fetch(`api/${route}`, { method: "POST", body: encode(form) }).catch(() => {
    throw new Error("The server does not answer. Start parlens view again, and open its address.");
  });
  if (!response.ok) throw new Error(await response.text());
  return response;
}

async function ask<T>(route: string, form: Form = {}): Promise<T> {
  return (await (await post(route, form)).json()) as T;
}

function bounds(stretch?: types.Stretch): Form {
  return stretch ? { from: Math.floor(stretch.from * 1e9), to: Math.ceil(stretch.to * 1e9) } : {};
}

class ServedRun implements types.Source {
  readonly job = new Job((route, form) => post(route, { ...form, run: this.run }));
  private answers = new Map<string, Promise<unknown>>();
  private generation?: number;

  constructor(
    readonly name: string,
    private run: number,
  ) {}

  private remember<Sent, Kept = Sent>(
    route: string,
    form: Form,
    unpack?: (sent: Sent) => Kept,
  ): Promise<Kept> {
    const key = `${route}?${encode(form)}`;
    const answer =
      this.answers.get(key) ?? ask<Sent>(route, { ...form, run: this.run }).then(unpack);
    answer.catch(() => this.answers.delete(key));
    this.answers.delete(key);
    this.answers.set(key, answer);
    for (const oldest of this.answers.keys())
      if (this.answers.size > KEPT_ANSWERS) this.answers.delete(oldest);
    return answer as Promise<Kept>;
  }

  async facts(): Promise<Facts> {
    const generation = await ask<number>("generation", { run: this.run });
    if (generation !== this.generation) this.answers.clear();
    this.generation = generation;
    return this.remember("facts", {}, unpackFacts);
  }

  trees(stretch?: types.Stretch): Promise<Trees> {
    return this.remember<Lists, Trees>("trees", bounds(stretch), unpackLists);
  }

  cube({ name, by, where, block }: Cut, stretch?: types.Stretch): Promise<Cube> {
    const form = { name, by: by.join(" "), block, ...where, ...bounds(stretch) };
    return this.remember<PackedCube, Cube>("cube", form, unpackCube);
  }

  text(file: string): Promise<types.SourceText> {
    return this.remember("source", { file });
  }

  forecast(name: string): Promise<types.Forecast> {
    return this.remember("forecast", { name });
  }

  layout(): Promise<types.Layout> {
    return this.remember("layout", {});
  }

  async picture({ lanes, ...frame }: types.Framing): Promise<Picture> {
    const response = await post("picture", { ...frame, lanes: rangesText(lanes), run: this.run });
    return readPicture(new Reader(new Uint8Array(await response.arrayBuffer())));
  }

  tracks(lane?: number): Promise<types.Track[]> {
    return this.remember("tracks", { lane });
  }

  progress(): Promise<types.Progress> {
    return ask("progress");
  }
}

export async function servedRuns(): Promise<types.Source[]> {
  return (await ask<string[]>("runs")).map((name, index) => new ServedRun(name, index));
}
