package io.smgate.sdk;

import com.google.protobuf.CodedOutputStream;
import io.grpc.Status;
import io.smgate.v1.Limits;
import io.smgate.v1.RelayServiceGrpc;
import io.smgate.v1.Submission;
import io.smgate.v1.SubmitRequest;
import io.smgate.v1.SubmitResponse;
import io.smgate.v1.SubmitResult;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;

/** Submits in batches, resending the same bytes while the gateway is away or busy. Used once. */
final class Submitter {
  private final Link link;
  private final Backoff backoff;
  private final List<Submission> submissions;
  private final SubmitResult[] results;
  /** Indexes of the submissions that have no result yet, in order. */
  private final Set<Integer> waiting = new LinkedHashSet<>();
  /** Those that the gateway may have accepted without our hearing of it. */
  private final Set<Integer> uncertain = new HashSet<>();

  private Submitter(Link link, List<Submission> submissions) {
    this.link = link;
    this.backoff = new Backoff(link);
    this.submissions = submissions;
    this.results = new SubmitResult[submissions.size()];
    IntStream.range(0, results.length).forEach(waiting::add);
  }

  /** Gives a result for each submission, and never throws {@link SmgateException}. */
  static List<SubmitResult> submit(Link link, List<Submission> submissions) {
    Submitter submitter = new Submitter(link, submissions);
    try {
      submitter.run();
    } catch (SmgateException e) {
      submitter.giveUp(e);
    }
    return Arrays.asList(submitter.results);
  }

  private void run() {
    while (!waiting.isEmpty()) {
      try {
        sendBatch(link.limits());
      } catch (SmgateException e) {
        backoff.waitOrThrow(e);
      }
    }
  }

  private void sendBatch(Limits limits) {
    SubmitRequest.Builder request = SubmitRequest.newBuilder();
    List<Integer> batch = new ArrayList<>();
    long room = Integer.toUnsignedLong(limits.getMaxBatchBytes());
    for (int index : waiting) {
      Submission submission = submissions.get(index);
      room -= CodedOutputStream.computeMessageSize(1, submission);
      if (room < 0 || batch.size() == limits.getMaxBatchItems()) {
        break;
      }
      request.addSubmissions(submission);
      batch.add(index);
    }
    if (batch.isEmpty()) {
      String advice = "The message is over the gateway's limit. Send it as an attachment.";
      finish(waiting.iterator().next(), refusal(Failure.TOO_LARGE.because(advice)));
    } else {
      settle(batch, exchange(request.build(), batch));
    }
  }

  private List<SubmitResult> exchange(SubmitRequest request, List<Integer> batch) {
    try (Duplex<SubmitRequest, SubmitResponse> stream =
        new Duplex<>(link.channel(), RelayServiceGrpc.getSubmitMethod())) {
      try {
        stream.sendLast(request);
        SubmitResponse response = stream.take(link.timeout(request.getSerializedSize()));
        Failure.BAD_ANSWER.unless(
            response.getResultsCount() == batch.size()
                && response.getResultsList().stream().allMatch(Submitter::hasOutcome),
            "The gateway did not answer for each message.");
        return response.getResultsList();
      } catch (SmgateException e) {
        // A caller that may not send at all is better told so.
        boolean shutOut =
            e.code() == Status.Code.UNAUTHENTICATED || e.code() == Status.Code.PERMISSION_DENIED;
        if (stream.hasConnected() && !shutOut) {
          uncertain.addAll(batch);
        }
        throw e;
      }
    }
  }

  /** Keeps the final results. If others are worth waiting for, throws the slowest of them. */
  private void settle(List<Integer> batch, List<SubmitResult> answers) {
    SmgateException slowest = null;
    for (int i = 0; i < batch.size(); i++) {
      SubmitResult answer = answers.get(i);
      SmgateException error = answer.hasError() ? SmgateException.from(answer.getError()) : null;
      if (error == null || !link.isCurable(error)) {
        finish(batch.get(i), answer);
        backoff.noteProgress();
        continue;
      }
      if (Failure.OUTCOME_UNKNOWN.is(error)) {
        uncertain.add(batch.get(i));
      }
      if (slowest == null || error.retryAfter().compareTo(slowest.retryAfter()) > 0) {
        slowest = error;
      }
    }
    if (slowest != null) {
      throw slowest;
    }
  }

  private void giveUp(SmgateException cause) {
    SmgateException unknown =
        Failure.OUTCOME_UNKNOWN.because(
            "The message left, and no answer came. Send it again under the same id. The last"
                + " failure: "
                + cause.getMessage());
    for (int index : waiting) {
      results[index] = refusal(uncertain.contains(index) ? unknown : cause);
    }
  }

  private void finish(int index, SubmitResult result) {
    results[index] = result;
    waiting.remove(index);
  }

  private static boolean hasOutcome(SubmitResult result) {
    return result.hasAccepted() || result.hasError();
  }

  private static SubmitResult refusal(SmgateException failure) {
    return SubmitResult.newBuilder().setError(failure.toError()).build();
  }
}
