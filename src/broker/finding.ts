import type { FindFiles } from "../model/recipe.ts";
import type { openFinder, StorageAccess } from "./storage.ts";

/** Most jobs name no folder in storage, so the code for that is loaded only when `find` is first called. */
export async function withFinder<Result>(
  access: StorageAccess,
  use: (find: FindFiles) => Promise<Result>,
): Promise<Result> {
  let finder: Promise<ReturnType<typeof openFinder>> | undefined;
  try {
    return await use(async (location) => {
      finder ??= import("./storage.ts").then(({ openFinder }) => openFinder(access));
      return (await finder).find(location);
    });
  } finally {
    await (await finder)?.close();
  }
}
