// All tests of the flame graph's page, in one browser.
import "./flame_graph.test.mjs";
import "./measures.test.mjs";
import "./names.test.mjs";
import "./own_code.test.mjs";
import "./view.test.mjs";
import "./difference.test.mjs";
import "./timeline.test.mjs";
