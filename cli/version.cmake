# Writes OUTPUT, unless it names the present commit of SOURCE already.
execute_process(COMMAND git --git-dir=.git describe --always --abbrev=12 --dirty=-changed --exclude=*
  WORKING_DIRECTORY ${SOURCE} OUTPUT_VARIABLE commit OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
if(NOT commit)
  set(commit unknown)
endif()
file(CONFIGURE OUTPUT ${OUTPUT} CONTENT
  "#include \"cli/version.h\"\nconst char* const sampler::cli::version = \"${VERSION} (commit ${commit})\";\n")
