// CPython from its shared library, as programs that embed it have it.
int Py_BytesMain(int count, char** arguments);

int main(int count, char** arguments) { return Py_BytesMain(count, arguments); }
