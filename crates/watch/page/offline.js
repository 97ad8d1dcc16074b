// The service worker of a static site, which lets it reload offline. The page caches the large files itself.

const service = /** @type {ServiceWorkerGlobalScope} */ (/** @type {unknown} */ (self));
const FOLDER = service.registration.scope;

async function cachePage() {
  const { page } = await (await fetch("site.json")).json();
  await (await caches.open(FOLDER)).addAll([".", ...page]);
  await service.skipWaiting();
}

/**
 * The host is asked first, so that a site which was shared again shows at once.
 * @param {Request} request
 */
async function answer(request) {
  const cache = await caches.open(FOLDER);
  const response = await fetch(request).catch(() => null);
  if (!response) return (await cache.match(request, { ignoreSearch: true })) ?? Response.error();
  if (response.ok) await cache.put(request, response.clone()).catch(() => {});
  return response;
}

service.addEventListener("install", (event) => event.waitUntil(cachePage()));
service.addEventListener("fetch", (event) => {
  const isInFolder = new URL(".", event.request.url).href === FOLDER;
  if (event.request.method === "GET" && isInFolder) event.respondWith(answer(event.request));
});
