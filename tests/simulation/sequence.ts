import fc from "fast-check";

/** Runs of these lengths are taken out in turn, from the end towards the start. */
const PASSES = [64, 32, 16, 8, 4, 2, 1, 1, "simplify", 1] as const;

/** Where shrinking has got to, so that a step which works does not start it again. */
interface Progress {
  /** The head, and then the items. */
  values: fc.Value<unknown>[];
  pass: number;
  end: number;
}

/**
 * A head and some items, which shrink by losing items before anything is simplified. A tuple with an `fc.array`
 * simplifies each item first, which takes thousands of runs, and here a run takes most of a second.
 */
export class Sequence<Head, Item> extends fc.Arbitrary<[Head, ...Item[]]> {
  constructor(readonly head: fc.Arbitrary<Head>, readonly item: fc.Arbitrary<Item>, readonly maxItems: number) {
    super();
  }

  generate(random: fc.Random, bias: number | undefined): fc.Value<[Head, ...Item[]]> {
    const length = 1 + random.nextInt(Math.ceil(this.maxItems / 4), this.maxItems);
    const values = Array.from({ length }, (_, index) => this.#at(index).generate(random, bias));
    return this.#toValue({ values, pass: 0, end: length });
  }

  canShrinkWithoutContext(_value: unknown): _value is [Head, ...Item[]] {
    return false;
  }

  shrink(_value: unknown, progress: unknown): fc.Stream<fc.Value<[Head, ...Item[]]>> {
    return fc.stream(this.#smaller(progress as Progress)).map((smaller) => this.#toValue(smaller));
  }

  *#smaller({ values, pass, end }: Progress): Generator<Progress> {
    const replaced = (
      from: number,
      ...by: fc.Value<unknown>[]
    ) => [...values.slice(0, from), ...by, ...values.slice(end)];
    for (; pass < PASSES.length; pass++, end = values.length) {
      const length = PASSES[pass]!;
      if (length !== "simplify") {
        for (; end > length; end -= length) yield { values: replaced(end - length), pass, end: end - length };
        continue;
      }
      for (; end > 0; end--) {
        const { value, context } = values[end - 1]!;
        for (const simpler of this.#at(end - 1).shrink(value, context)) {
          yield { values: replaced(end - 1, simpler), pass, end };
        }
      }
    }
  }

  #at(index: number): fc.Arbitrary<unknown> {
    return index === 0 ? this.head : this.item;
  }

  #toValue(progress: Progress): fc.Value<[Head, ...Item[]]> {
    return new fc.Value(progress.values.map(({ value }) => value) as [Head, ...Item[]], progress);
  }
}
