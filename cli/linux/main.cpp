#include "cli/command_line.h"

int main(int argc, char** argv) { return sampler::cli::run_command_line(argc, argv); }
