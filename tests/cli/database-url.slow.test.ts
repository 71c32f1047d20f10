import assert from "node:assert/strict";
import { describe, it } from "node:test";
import fc from "fast-check";
import { createPool } from "../../src/cli/server-database.ts";
import { checkUrlArguments } from "../../src/cli/url-check.ts";
import { toDriverParameters } from "../../src/cli/url-parameters.ts";
import { runs } from "../support/fuzz.ts";

// A pool connects at its first query, and these get none.
const parse = (url: string) => createPool(url).options;
const URL = "postgres://app:pw@127.0.0.1:6543/shop";

function target(url: string) {
  const { user, pass, host, port, database } = parse(url);
  return [user, pass, host.join(), port.join(), database].join(" ");
}

function refusal(work: () => unknown) {
  try {
    work();
  } catch (error) {
    assert.equal(error.code, "USAGE");
    return `${error.message} ${error.hint}`;
  }
}

describe("a database URL", () => {
  it("is read as other tools write it", () => {
    const urls = [
      ` "${URL}"\r\n`,
      `'${URL}?'`,
      URL.replace("postgres", "postgresql+asyncpg"),
      "jdbc:postgresql://127.0.0.1:6543/shop?user=app&password=pw&currentSchema=x",
      `${URL}?schema=public&pgbouncer=true&connection_limit=1&keepalives=1&target_session_attrs=any&`,
    ];
    for (const url of urls) {
      assert.equal(target(url), "app pw 127.0.0.1 6543 shop");
      assert.deepEqual(parse(url).connection, { application_name: "pgtopic" });
    }
  });

  it("keeps what the driver reads", () => {
    assert.equal(target("postgres://a@b:p@#% :w@[::1]:1,127.0.0.1:2/d"), "a@b p@#% :w ::1,127.0.0.1 1,2 d");
    assert.equal(target("postgres://127.0.0.1:1/d?user=a@b&password=p@/w"), "a@b p@/w 127.0.0.1 1 d");
    assert.equal(target("postgres://a:p@/d?host=/tmp/a:b:c&port=1"), "a p /tmp/a:b:c 1 d");
    assert.equal(parse(`${URL}?options=-c%20work_mem%3D8MB`).connection.options, "-c work_mem=8MB");
    assert.deepEqual([parse(URL).connect_timeout, parse(`${URL}?connect_timeout=30`).connect_timeout], [10, 30]);
  });

  it("gets the TLS that it asks for, and never less", () => {
    const modes = {
      "sslmode=no-verify": "require",
      "ssl=no-verify&sslrootcert=system": "require",
      "sslmode=require&uselibpqcompat=true": "require",
      "sslmode=require&sslaccept=strict": "verify-full",
      "ssl=1": "verify-full",
      "ssl=0": false,
      "sslmode=disable": false,
    };
    for (const [query, ssl] of Object.entries(modes)) assert.equal(parse(`${URL}?${query}`).ssl, ssl, query);
    assert.equal(toDriverParameters(new URLSearchParams(), "no-verify").get("sslmode"), "require");

    const refusals = {
      "sslmode=disabled": /one of disable, /,
      "sslcrl=revoked.pem": /sslcrl, which is not supported/,
      "gssencmode=require": /gssencmode, which is not supported/,
      "sslrootcert=no-such.pem": /no such file.*no-such\.pem/,
    };
    for (const [query, cause] of Object.entries(refusals)) assert.match(refusal(() => parse(`${URL}?${query}`)), cause);
  });

  it("is refused, with no part of its password, where that could be taken for something else", () => {
    const urls = [
      ...["XY/ZW", "123/ZW", "/ZW", "XY@ZW/ZW", "XY?ZW", "123?XY=ZW"].map((pass) => URL.replace("pw", pass)),
      "postgres://app:XY/shop",
      "postgres://app:XY%40127.0.0.1/shop",
      "postgres://127.0.0.1/shop?password=XY&ZW",
      "postgres://127.0.0.1/shop?password=XY#ZW",
      "postgres://127.0.0.1/shop;password=XY",
      "postgres://127.0.0.1/shop?user=app?password=XY",
    ];
    for (const url of urls) {
      const text = refusal(() => parse(url));
      assert.match(text ?? url, /percent-encode it/);
      assert.doesNotMatch(text, /XY|ZW|123/);
    }
  });

  it("gives the driver its whole password or is refused, and is never refused once that is encoded", () => {
    const passwords = fc.string({ unit: fc.constantFrom(..."aZ19/?#@:&=,;[] \\+"), minLength: 1 });
    fc.assert(
      fc.property(passwords, (password) => {
        const expected = `app ${password} 127.0.0.1 6543 shop`;
        assert.equal(target(URL.replace("pw", encodeURIComponent(password))), expected);
        const bare = URL.replace("pw", password);
        if (!refusal(() => parse(bare))) assert.equal(target(bare), expected);
      }),
      runs(300),
    );
  });

  it("is not quoted when it is in the wrong place, or split by the shell", () => {
    const secret = URL.replace("pw", "XY");
    const mistakes = [[secret], [`--databse-url=${secret}`], ["--data-dir", secret]];
    for (const args of [...mistakes, ["--database-url", "postgres://app:XY", "ZW@127.0.0.1/shop"]]) {
      assert.doesNotMatch(refusal(() => checkUrlArguments(args)), /XY|ZW/);
    }
    assert.equal(refusal(() => checkUrlArguments(["--database-url", secret, `--database-url=${secret}`])), undefined);
  });
});
