import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { createServer, type RequestListener } from "node:http";
import { createServer as createSecureServer } from "node:https";
import { connect } from "node:net";
import { join } from "node:path";
import { pipeline } from "node:stream";
import { text } from "node:stream/consumers";
import { expect, onTestFinished, type TestContext, test } from "vitest";
import { proxyFor } from "../../src/providers/proxy-choice.ts";
import { UpstreamClient } from "../../src/providers/upstream.ts";
import { listen, startMuteServer, startServer } from "../support/loopback.ts";
import { findProgram, need } from "../support/requirements.ts";
import { tempFolder } from "../support/sandbox.ts";

function clientIn(env: Record<string, string> = {}, idleTimeoutMs = 60_000) {
  const client = new UpstreamClient({ env });
  onTestFinished(() => client.close());
  return async (url: string) => {
    const request = { url, method: "POST", headers: { "x-api-key": "key" }, body: "body", idleTimeoutMs };
    const { status, body } = await client.request(request);
    return `${status} ${await text(body)}`;
  };
}

async function startPrivateServer(context: TestContext, answer: RequestListener = (_, out) => out.end("secure")) {
  const [key, cert] = ["key.pem", "cert.pem"].map((name) => join(tempFolder(), name));
  const args = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test -addext".split(" ");
  const names = "subjectAltName=DNS:llm.example.invalid,IP:127.0.0.1";
  const openssl = need(context, findProgram("openssl"), "openssl on the PATH");
  execFileSync(openssl, [...args, names, "-keyout", key, "-out", cert], { env: {}, stdio: "ignore" });
  const server = createSecureServer({ key: readFileSync(key), cert: readFileSync(cert) }, answer);
  return { cert, port: await listen(server) };
}

test("a private authority is refused with the remedy, and trusted once it is named", async (context) => {
  const { cert, port } = await startPrivateServer(context);
  const url = `https://127.0.0.1:${port}`;
  await expect(clientIn()(url)).rejects.toThrow("NODE_EXTRA_CA_CERTS");
  for (const name of ["NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE"]) {
    expect(await clientIn({ [name]: cert })(url)).toBe("200 secure");
  }
});

test("HTTPS goes through the proxy's tunnel, which gets its own password and not the key", async (context) => {
  const { cert, port } = await startPrivateServer(context);
  const seen: unknown[] = [];
  const proxy = createServer().on("connect", ({ url, headers }, socket) => {
    seen.push([url, headers["proxy-authorization"], headers["x-api-key"]]);
    socket.write("HTTP/1.1 200 OK\r\n\r\n");
    pipeline(socket, connect(port, "127.0.0.1"), socket, () => {});
  });
  const post = clientIn({ HTTPS_PROXY: `http://me:pass@127.0.0.1:${await listen(proxy)}`, NODE_EXTRA_CA_CERTS: cert });
  expect(await post("https://llm.example.invalid/v1")).toBe("200 secure");
  expect(seen).toEqual([["llm.example.invalid:443", `Basic ${btoa("me:pass")}`, undefined]]);
});

test.each([
  ["https://a.example", "", true],
  ["https://api.a.example", "b.example, .a.example", false],
  ["https://nota.example", "a.example", true],
  ["https://a.example", "a.example:8443", true],
  ["https://a.example", "*", false],
  ["https://192.0.2.7", "192.0.2.0/24", false],
  ["https://localhost", "", false],
  ["http://a.example", "", false],
])("%s with NO_PROXY=%j takes HTTPS_PROXY: %s", (url, NO_PROXY, proxied) => {
  const proxy = proxyFor(new URL(url), { HTTPS_PROXY: "proxy.example:8080", NO_PROXY });
  expect(proxy?.href).toBe(proxied ? "http://proxy.example:8080/" : undefined);
});

test("a SOCKS proxy is refused by its variable's name", () => {
  const env = { ALL_PROXY: "socks5://me:pass@proxy.example" };
  expect(() => proxyFor(new URL("https://a.example"), env)).toThrow(/^ALL_PROXY is not the URL of an HTTP/);
});

test("a redirect is followed only within the origin, with its method, and not for ever", async () => {
  const elsewhere = await startServer((_, response) => response.end("leaked"));
  const moves = { "/near": [307, "/end"], "/far": [307, elsewhere], "/get": [302, "/end"], "/loop": [308, "/loop"] };
  const url = await startServer(async (request, response) => {
    const [status, location] = moves[request.url ?? ""] ?? [];
    if (status) response.writeHead(status, { location }).end();
    else response.end(`${request.headers["x-api-key"]} ${await text(request)}`);
  });
  const post = clientIn();
  const answers = await Promise.all(Object.keys(moves).map((path) => post(url + path)));
  expect(answers).toEqual(["200 key body", "307 ", "302 ", "308 "]);
});

test("a connection is kept for the next request", async () => {
  const url = await startServer(({ socket }, response) => response.end(`${socket.remotePort}`));
  const post = clientIn();
  expect(await post(url)).toBe(await post(url));
});

test("every request names Roundhouse and its version, unless it names another program", async () => {
  const url = await startServer(({ headers }, out) => out.end(headers["user-agent"]));
  const { version } = JSON.parse(readFileSync("package.json", "utf8"));
  expect(await clientIn()(url)).toBe(`200 roundhouse/${version}`);
  const client = new UpstreamClient({ env: {} });
  onTestFinished(() => client.close());
  const { body } = await client.request({
    url,
    method: "GET",
    headers: { "User-Agent": "app" },
    idleTimeoutMs: 60_000,
  });
  expect(await text(body)).toBe("app");
});

test.each([
  ["a TLS handshake", "https", undefined, ""],
  ["a proxy's tunnel", "https", "http", ""],
  ["a proxy's own handshake", "https", "https", ""],
  ["a proxy's own handshake, for plain HTTP", "http", "https", ""],
  ["a handshake through a tunnel", "https", "http", "HTTP/1.1 200 OK\r\n\r\n"],
])("connecting is given up, and its socket closed, when nothing answers %s", async (_, scheme, proxy, greeting) => {
  const { host, sockets } = await startMuteServer(greeting);
  const post = clientIn(proxy ? { HTTP_PROXY: `${proxy}://${host}`, HTTPS_PROXY: `${proxy}://${host}` } : {}, 200);
  await expect(post(`${scheme}://${proxy ? "llm.example.invalid" : host}`)).rejects.toThrow(
    "no connection within 0.2 s",
  );
  await expect.poll(() => sockets.map(({ destroyed }) => destroyed)).toEqual([true]);
});

test("the limit on connecting ends with the connection: a slow answer is a silence", async (context) => {
  const { host } = await startMuteServer();
  await expect(clientIn({}, 500)(`http://${host}`)).rejects.toThrow("sent nothing");
  const { cert, port } = await startPrivateServer(context, () => {});
  await expect(clientIn({ SSL_CERT_FILE: cert }, 1500)(`https://127.0.0.1:${port}`)).rejects.toThrow("sent nothing");
});
