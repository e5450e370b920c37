// One stream of events for the whole page, as a browser opens few connections to a host.

export const events = new EventTarget();
const seen = new Map(); // by camera: who is on it, and when that was heard
let source, watched;

export function watch(cameras) {
  const wanted = String(new URLSearchParams(cameras.map((name) => ["pictures", name])));
  if (wanted === watched && source.readyState !== EventSource.CLOSED) return;
  source?.close();
  watched = wanted;
  const opened = (source = new EventSource(`api/events?${wanted}`));
  source.onerror = () => setTimeout(() => source === opened && watch(cameras), 2000);
  for (const name of ["frame", "ids", "alert", "open"]) {
    source.addEventListener(name, ({ data }) => {
      events.dispatchEvent(new CustomEvent(name, { detail: data && JSON.parse(data) }));
    });
  }
}

export const on = (name, signal, action) => events.addEventListener(name, (event) => action(event.detail), { signal });

export function camerasSeeing(person) {
  const fresh = [...seen].filter(([, { people, at }]) => people.includes(person) && Date.now() - at < 2500);
  return fresh.map(([camera]) => camera).sort();
}

on("frame", undefined, (frame) => seen.set(frame.camera, { people: frame.boxes.map((box) => box.person), at: Date.now() }));
