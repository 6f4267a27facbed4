import { useEffect, useState } from "preact/hooks";

import { Icon } from "./icon";

const SHOWN_MS = 4000;

let show: ((news: { text: string }) => void) | undefined;

/** Says briefly that something worked. A failure is shown where it happened instead, and stays. */
export function toast(text: string) {
  show?.({ text });
}

export function Toasts() {
  const [news, setNews] = useState<{ text: string }>();
  show = setNews;
  useEffect(() => {
    const timer = setTimeout(() => setNews(undefined), SHOWN_MS);
    return () => clearTimeout(timer);
  }, [news]);
  return (
    <div class="toasts" role="status">
      {news && (
        <div class="toast">
          <Icon name="good" />
          {news.text}
        </div>
      )}
    </div>
  );
}
