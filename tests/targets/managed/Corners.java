// `java Corners MODE` spends its time where the VM's code has no ordinary frame, or no record of what it runs.
import static java.nio.ByteBuffer.wrap;

import java.math.BigInteger;
import java.security.GeneralSecurityException;
import java.security.MessageDigest;
import java.util.Base64;
import java.util.zip.CRC32;
import javax.crypto.Cipher;
import javax.crypto.spec.IvParameterSpec;
import javax.crypto.spec.SecretKeySpec;

public class Corners {
  static long sink;

  interface Work {
    void run() throws GeneralSecurityException;
  }

  static void repeat(Work work) throws GeneralSecurityException {
    for (int round = 0; round < 300; ++round) work.run();
    System.out.println("ready");
    while (true) work.run();
  }

  public static void main(String[] arguments) throws GeneralSecurityException {
    switch (arguments[0]) {
      case "stubs": repeat(new Intrinsics()::round); break;
      case "faults": repeat(Faults::raise); break;
      case "loop": repeat(Loops::total); break;
      default: System.exit(2); break;
    }
  }

  static class Intrinsics {
    final byte[] bytes = new byte[4096];
    final byte[] output = new byte[8192];
    final Object[] objects = new Object[8192];
    final BigInteger large = BigInteger.ONE.shiftLeft(2000).subtract(BigInteger.TEN);
    final MessageDigest sha512 = MessageDigest.getInstance("SHA-512");
    final MessageDigest sha256 = MessageDigest.getInstance("SHA-256");
    final MessageDigest md5 = MessageDigest.getInstance("MD5");
    final Cipher aes = Cipher.getInstance("AES/CBC/NoPadding");
    final CRC32 crc = new CRC32();

    Intrinsics() throws GeneralSecurityException {
      aes.init(Cipher.ENCRYPT_MODE, new SecretKeySpec(new byte[16], "AES"), new IvParameterSpec(new byte[16]));
    }

    void sha512() { sink += sha512.digest(bytes)[0]; }
    void sha256() { sink += sha256.digest(bytes)[0]; }
    void md5() { sink += md5.digest(bytes)[0]; }
    void encrypt() throws GeneralSecurityException { sink += aes.update(bytes, 0, bytes.length, output); }
    void checksum() { for (int round = 0; round < 8; ++round) crc.update(bytes); }
    void encode() { for (int round = 0; round < 4; ++round) sink += Base64.getEncoder().encode(bytes, output); }
    void multiply() { for (int round = 0; round < 4; ++round) sink += large.multiply(large.negate()).signum(); }
    void power() { for (int round = 0; round < 100; ++round) sink += (long) Math.pow(1.5 + round, 1.7); }
    void compare() { for (int round = 0; round < 16; ++round) sink += wrap(bytes).compareTo(wrap(bytes.clone())); }

    void copy() {
      for (int round = 1; round < 16; ++round) System.arraycopy(output, 0, output, round, 8000);
      for (int round = 1; round < 4; ++round) System.arraycopy(objects, round, objects, 0, 8000);
    }

    void round() throws GeneralSecurityException {
      sha512();
      sha256();
      md5();
      encrypt();
      checksum();
      encode();
      multiply();
      power();
      compare();
      copy();
    }
  }

  static class Faults {
    static int lengthOf(int[] values) { return values.length; }
    static long divide(long by) { return sink / by; }

    static void tryNull() {
      try { sink += lengthOf(null); } catch (NullPointerException error) { ++sink; }
    }

    static void tryZero() {
      try { sink += divide(0); } catch (ArithmeticException error) { ++sink; }
    }

    static void raise() {
      tryNull();
      tryZero();
    }
  }

  static class Loops {
    static long leaf(long value) {
      for (int round = 0; round < 2000; ++round) value = value * 31 + (value >> 7);
      return value;
    }

    static void total() { for (int round = 0; round < 100; ++round) sink += leaf(sink + round); }
  }
}
