// A real OpenID provider on loopback: node provider.mjs PORT REDIRECT_URL CLIENT_SECRET
// PUT /people/NAME sets a person's claims, and DELETE /grants/NAME revokes what they granted.
import { generateKeyPairSync, randomUUID } from "node:crypto";
import { createServer } from "node:http";
import { json, text } from "node:stream/consumers";
import Provider from "oidc-provider";

const [port, redirectURL, secret] = process.argv.slice(2);
const people = new Map();
const grants = [];

// To a browser, localhost is another site than the dashboard's 127.0.0.1.
const provider = new Provider(`http://localhost:${port}`, {
  clients: [{ client_id: "k3yard", client_secret: secret, redirect_uris: [redirectURL], grant_types: ["authorization_code", "refresh_token"] }],
  jwks: { keys: [generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey.export({ format: "jwk" })] },
  cookies: { keys: [randomUUID()] },
  claims: { email: ["email", "email_verified"], groups: ["groups"] },
  pkce: { required: () => true },
  rotateRefreshToken: true,
  findAccount: (_, sub) => people.has(sub) && { accountId: sub, claims: () => ({ sub, ...people.get(sub) }) },
  // The built-in pages load a font from another host.
  features: { devInteractions: { enabled: false } },
  renderError: (context, out) => { context.body = out; },
});

async function interact(request, response) {
  if (request.method === "GET") {
    response.setHeader("Content-Type", "text/html");
    return response.end(`<!doctype html><link rel="icon" href="data:,"><h1>Provider</h1>
      <form method="post"><label>Login <input name="login"></label><button>Approve</button></form>`);
  }
  const { params } = await provider.interactionDetails(request, response);
  const accountId = new URLSearchParams(await text(request)).get("login");
  const grant = new provider.Grant({ accountId, clientId: params.client_id });
  grant.addOIDCScope(params.scope);
  grants.push(grant);
  await provider.interactionFinished(request, response, { login: { accountId }, consent: { grantId: await grant.save() } });
}

const protocol = provider.callback();
createServer(async (request, response) => {
  const [, kind, name] = request.url.split("/");
  if (kind === "interaction") return interact(request, response);
  if (kind === "people") people.set(name, await json(request));
  else if (kind === "grants") await Promise.all(grants.filter((grant) => grant.accountId === name).map((grant) => grant.destroy()));
  else return protocol(request, response);
  response.end();
}).listen(port, "127.0.0.1");
