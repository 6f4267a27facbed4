package io.smgate.sdk;

import io.smgate.v1.DirectoryServiceGrpc;
import io.smgate.v1.Group;
import io.smgate.v1.GroupResult;
import io.smgate.v1.LookUpArchivesRequest;
import io.smgate.v1.LookUpGroupsRequest;
import io.smgate.v1.LookUpUsersRequest;
import io.smgate.v1.User;
import io.smgate.v1.UserResult;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.stream.Collectors;

/** Asks the directory, and holds it to the questions that were asked. */
final class Lookups {
  private final Link link;

  Lookups(Link link) {
    this.link = link;
  }

  boolean isOffline() {
    return link.isOffline();
  }

  User user(String id) {
    return users(Collections.singleton(id)).get(0);
  }

  List<User> users(Collection<String> ids) {
    List<User> users = new ArrayList<>();
    if (ids.isEmpty()) {
      return users;
    }
    ids.forEach(id -> Names.check(id, "A user's id"));
    Failure.OFFLINE.unless(
        !isOffline(),
        "This device has no gateway to ask. Pin the user " + ids.iterator().next() + " first.");
    int batchSize = link.retry(link::limits).getMaxBatchItems();
    List<String> all = new ArrayList<>(ids);
    while (users.size() < all.size()) {
      int count = Math.min(batchSize, all.size() - users.size());
      users.addAll(firstUsers(all.subList(users.size(), users.size() + count)));
    }
    return users;
  }

  Group group(String id) {
    Failure.OFFLINE.unless(
        !isOffline(), "This device has no gateway to ask. Give " + id + " to rememberGroup first.");
    LookUpGroupsRequest request = LookUpGroupsRequest.newBuilder().addIds(id).build();
    List<GroupResult> results =
        link.call(DirectoryServiceGrpc.getLookUpGroupsMethod(), request).getResultsList();
    requireAnswered(results.size() == 1);
    if (results.get(0).hasError()) {
      throw SmgateException.from(results.get(0).getError());
    }
    requireAnswered(results.get(0).getGroup().getId().equals(id));
    return results.get(0).getGroup();
  }

  List<User> archives() {
    LookUpArchivesRequest request = LookUpArchivesRequest.getDefaultInstance();
    List<User> users =
        link.call(DirectoryServiceGrpc.getLookUpArchivesMethod(), request).getUsersList();
    Listings.checkArchives(users);
    // A user listed with no device would keep its place, and fill it later as a first use.
    return users.stream().filter(Changes::hasArchive).collect(Collectors.toList());
  }

  /** As many of the users as fit in one response, and at least one. */
  private List<User> firstUsers(List<String> ids) {
    LookUpUsersRequest request = LookUpUsersRequest.newBuilder().addAllIds(ids).build();
    List<UserResult> results =
        link.call(DirectoryServiceGrpc.getLookUpUsersMethod(), request).getResultsList();
    requireAnswered(results.size() == ids.size());
    List<User> users = new ArrayList<>();
    for (UserResult result : results) {
      if (result.hasError()) {
        SmgateException error = SmgateException.from(result.getError());
        if (users.isEmpty() || !Failure.TOO_LARGE.is(error)) {
          throw error;
        }
        break;
      }
      requireAnswered(result.getUser().getId().equals(ids.get(users.size())));
      Listings.check(result.getUser(), Failure.BAD_ANSWER);
      users.add(result.getUser());
    }
    return users;
  }

  private static void requireAnswered(boolean condition) {
    Failure.BAD_ANSWER.unless(condition, "The directory answered another question.");
  }
}
