// Who is signed in, and requests in their name. Their token is never a cookie: a browser would send that for any page,
// and to every port of this host, a notebook's too. What is stored here is closed to other sites and to other ports.

import { byId, html, update } from "./dom.js";
import { Refusal, request } from "./feed.js";

const storageKey = "token";
const signInAgain = "Run `allot dashboard`, and open the address that signs you in.";

let token;
export let me; // { user, admin, home }; undefined in the read-only view

const listeners = [];
export const onSession = (listener) => listeners.push(listener);

function become(user, usersToken, notice) {
  [me, token] = [user, usersToken];
  document.body.classList.toggle("signed-in", Boolean(me));
  document.body.classList.toggle("admin", Boolean(me?.admin));
  update(byId("user"), me?.user ?? "Read-only");
  say(byId("session-message"), notice);
  for (const listener of listeners) listener();
}

const withCode = (text) => text.split("`").map((piece, at) => (at % 2 ? html("code", {}, piece) : piece));

// Puts news, or an error with its remedy, in a message line. Without either it clears the line.
export function say(line, news) {
  const failed = news instanceof Error;
  line.classList.toggle("failed", failed);
  update(line, failed ? [html("strong", {}, withCode(news.message)), news.remedy && html("span", {}, withCode(news.remedy))] : news);
}

function forget(old, notice) {
  if (localStorage.getItem(storageKey) === old) localStorage.removeItem(storageKey);
  if (token === old || !token) become(undefined, undefined, notice);
  else say(byId("session-message"), notice);
}

async function sendWith(shown, method, route, { body, headers, ...options } = {}) {
  try {
    return await request(`api/v1/${route}`, {
      method,
      headers: { ...headers, Authorization: `Bearer ${shown}`, ...(body && { "Content-Type": "application/json" }) },
      body: body && JSON.stringify(body),
      ...options,
    });
  } catch (error) {
    if (error.status !== 401) throw error;
    const over = new Refusal("This sign-in has expired or was revoked.", signInAgain, error.status);
    forget(shown, over);
    throw over;
  }
}

export async function send(method, route, options) {
  if (!token) throw new Refusal("You are no longer signed in.", signInAgain, 401);
  return sendWith(token, method, route, options);
}

export const call = async (method, route, options) => (await send(method, route, options)).json();

export const mayManage = (user) => me !== undefined && (me.admin || me.user === user);

// A token is kept only once it has proved good, so that a bad link cannot sign anyone out.
async function signIn(offered) {
  const line = byId("session-message");
  if (!isSecureContext) {
    return say(line, new Refusal("Signing in needs TLS or loopback.", "Use an ssh tunnel, or ask an admin to give the dashboard a certificate."));
  }
  try {
    const user = await (await sendWith(offered, "GET", "me")).json();
    if (!user.user) return say(line, new Refusal("That token only reads.", signInAgain));
    localStorage.setItem(storageKey, offered);
    return become(user, offered, me && me.user !== user.user && `You are now signed in as ${user.user}, and no longer as ${me.user}.`);
  } catch (error) {
    if (error.isPassing) setTimeout(signIn, 2000, offered);
    return say(line, error);
  }
}

// Takes the tokens out of the address, which may be seen over a shoulder. The shared one is in a cookie by now.
function takeOffer() {
  const [found, offered] = location.hash.match(/^#sign-in=([\w-]*)/) ?? [];
  history.replaceState(null, "", location.pathname + (found ? "" : location.hash));
  return offered;
}

export async function startSession() {
  for (const offered of new Set([localStorage.getItem(storageKey), takeOffer()])) {
    if (offered) await signIn(offered);
  }
}

addEventListener("hashchange", () => {
  const offered = takeOffer();
  if (offered) signIn(offered);
});

// Another tab has signed in or out.
addEventListener("storage", ({ key, newValue }) => {
  if (key !== storageKey || newValue === token) return;
  if (newValue) signIn(newValue);
  else become(undefined, undefined, new Refusal("You were signed out in another tab.", signInAgain));
});

byId("sign-out").addEventListener("click", async () => {
  const old = token;
  try {
    await send("DELETE", "token");
    forget(old, "You are signed out.");
  } catch (error) {
    if (error.status === 401) return;
    forget(old, new Refusal(`This browser has forgotten your token, but it is not revoked: ${error.message}`, "`allot api-token --revoke` does that."));
  }
});
