# Puts the styles and the scripts inside page.html, and writes that as C++ to OUTPUT.
# The scripts become one module, so their imports go and their top-level names must differ.
set(script "")
foreach(name format names columns profile weights changes selection search boxes colours graph table details heading
    timeline axis chart lanes heat_map timeline_panel spike_list own_code address reveal measures controls keys viewer
    page)
  file(READ ${CMAKE_CURRENT_LIST_DIR}/${name}.js module)
  string(REGEX REPLACE "import [^;]*;\n" "" module "${module}")
  string(APPEND script "${module}")
endforeach()
set(style "")
foreach(name theme controls page table timeline)
  file(READ ${CMAKE_CURRENT_LIST_DIR}/${name}.css sheet)
  string(APPEND style "${sheet}")
endforeach()
file(READ ${CMAKE_CURRENT_LIST_DIR}/page.html page)
string(REPLACE [[<link rel="stylesheet" href="page.css">]] "<style>\n${style}</style>" page "${page}")
string(REPLACE [[<script type="module" src="page.js">]] "<script type=\"module\">\n${script}" page "${page}")
file(WRITE ${OUTPUT} "#include \"output/flamegraph/page.h\"
std::string_view sampler::output::page_template() { return R\"page(${page})page\"; }\n")
