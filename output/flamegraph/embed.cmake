# Puts page.css and the scripts inside page.html, and writes that as C++ to OUTPUT.
# The scripts become one module, so their imports go and their top-level names must differ.
set(script "")
foreach(name format profile boxes colours graph table page)
  file(READ ${CMAKE_CURRENT_LIST_DIR}/${name}.js module)
  string(REGEX REPLACE "import [^;]*;\n" "" module "${module}")
  string(APPEND script "${module}")
endforeach()
file(READ ${CMAKE_CURRENT_LIST_DIR}/page.css style)
file(READ ${CMAKE_CURRENT_LIST_DIR}/page.html page)
string(REPLACE [[<link rel="stylesheet" href="page.css">]] "<style>\n${style}</style>" page "${page}")
string(REPLACE [[<script type="module" src="page.js">]] "<script type=\"module\">\n${script}" page "${page}")
file(WRITE ${OUTPUT} "#include \"output/flamegraph/page.h\"
std::string_view sampler::output::page_template() { return R\"page(${page})page\"; }\n")
