import "./styles/index.css";

import { render } from "preact";

import { App } from "./app";
import { watchPreferences } from "./lib/preferences";

const root = document.getElementById("root");
if (root) watchPreferences(() => render(<App />, root));
