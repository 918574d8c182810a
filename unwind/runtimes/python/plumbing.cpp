#include "unwind/runtimes/python/plumbing.h"

#include <algorithm>
#include <array>

namespace sampler::unwind::python {

bool is_plumbing(std::string_view function) {
  constexpr std::array starts = {"PyEval_Eval",
                                 "PyEval_Vector",
                                 "PyEvalFrame",
                                 "PyEval_Frame",
                                 "PyFrame_",
                                 "PyObject_Call",
                                 "PyObject_FastCall",
                                 "PyObject_MakeTpCall",
                                 "PyRun_",
                                 "Py_RunMain",
                                 "Py_BytesMain",
                                 "PyIter_Next",
                                 "PyIter_Send",
                                 "PyGen_",
                                 "call_function",
                                 "callmethod",
                                 "do_call_core",
                                 "function_code_fastcall",
                                 "t_bootstrap",
                                 "Py_BuiltinCall",
                                 "Py_CallBuiltinClass",
                                 "Py_VectorCall",
                                 "PyCallMethodDescriptor",
                                 "cfunction_",
                                 "gen_iternext",
                                 "gen_send",
                                 "object_vacall",
                                 "pymain_",
                                 "pyrun_",
                                 "run_eval_code_obj",
                                 "run_mod",
                                 "slot_",
                                 "type_call",
                                 "wrap_call",
                                 "wrapperdescr_call",
                                 "pythread_wrapper",
                                 "thread_run"};
  function.remove_prefix(std::min(function.find_first_not_of('_'), function.size()));
  return function.find("ectorcall") != std::string_view::npos ||
         std::ranges::any_of(starts, [&](std::string_view start) { return function.starts_with(start); });
}

bool is_instruction(std::string_view function) { return function.starts_with("_TAIL_CALL_"); }

bool is_collector(std::string_view function) {
  return function.starts_with("gc_collect") || function.substr(0, function.find('.')) == "collect";
}

}  // namespace sampler::unwind::python
