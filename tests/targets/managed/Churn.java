// Loads, runs and unloads copies of one class, under the rules in tests/e2e/runtimes/churn_test.cpp.
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.function.IntUnaryOperator;

public class Churn {
  static int sink;

  public static class Made_999999 implements IntUnaryOperator {
    public int applyAsInt(int rounds) { return a_999999(rounds) + 1; }
    int a_999999(int rounds) { return b_999999(rounds) + 1; }
    int b_999999(int rounds) { return c_999999(rounds) + 1; }

    int c_999999(int rounds) {
      int value = 1;
      for (int round = 0; round < rounds; ++round) value = value * 31 + round / (value | 1);
      return value;
    }
  }

  static class Loader extends ClassLoader {
    Class<?> define(byte[] code) { return defineClass(null, code, 0, code.length); }
  }

  static void anchor0(IntUnaryOperator made) { sink += made.applyAsInt(100); }
  static void anchor1(IntUnaryOperator made) { sink += made.applyAsInt(100); }
  static void anchor2(IntUnaryOperator made) { sink += made.applyAsInt(100); }

  static void run(String pattern, int number, long nanoseconds) throws ReflectiveOperationException {
    byte[] code = pattern.replace("999999", Integer.toString(number)).getBytes(StandardCharsets.ISO_8859_1);
    IntUnaryOperator made = (IntUnaryOperator) new Loader().define(code).getConstructor().newInstance();
    for (long end = System.nanoTime() + nanoseconds; System.nanoTime() < end;) {
      switch (number % 3) {
        case 0: anchor0(made); break;
        case 1: anchor1(made); break;
        default: anchor2(made); break;
      }
    }
  }

  public static void main(String[] arguments) throws Exception {
    byte[] code = Files.readAllBytes(Paths.get(System.getProperty("java.class.path"), "Churn$Made_999999.class"));
    String pattern = new String(code, StandardCharsets.ISO_8859_1);
    for (int number = 100_000; number < 999_999; ++number) {
      run(pattern, number, number % 41 == 0 ? 150_000_000 : 3_000_000);
      if (number % 2 == 0) System.gc();
      if (number == 100_002) System.out.println("ready");
    }
  }
}
