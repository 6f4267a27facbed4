package io.smgate.sdk;

import java.util.ArrayList;
import java.util.List;

/** Cuts lists to the size that one request takes. */
final class Batches {
  private Batches() {}

  static <T> List<List<T>> of(List<T> items, int size) {
    List<List<T>> batches = new ArrayList<>();
    for (int start = 0; start < items.size(); start += size) {
      batches.add(items.subList(start, start + Math.min(size, items.size() - start)));
    }
    return batches;
  }
}
