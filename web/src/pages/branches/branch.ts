import { useMutation } from "@tanstack/react-query";
import { api, queryClient, reloadDefinitions, useApi, type Schemas } from "@/api";
import { toast } from "@/ui";

export const nameOf = ({ dir }: Schemas["Branch"]) => dir.split(/[\\/]/).at(-1) ?? dir;
export const branchLink = (id: string) => `/branches/${encodeURIComponent(id)}`;

/** No event tells of a branch, so its answers are asked for again by hand. */
export const refreshBranches = () =>
  queryClient.invalidateQueries({ predicate: ({ queryKey: [route] }) => String(route).startsWith("GET /branches") });

export const useBranchReport = (id: string, enabled = true) =>
  useApi("GET /branches/{id}", { path: { id } }, { live: false, enabled });

/** How a branch can be promoted, as a button's props. */
export const promotion = (report: Schemas["BranchReport"] | undefined) =>
  ({
    disabled: !report?.edits?.length,
    variant: report?.stopped?.length ? "danger" : "primary",
    children: report?.stopped?.length ? "Promote anyway" : "Promote",
  }) as const;

export const discard = (id: string) => api("DELETE /branches/{id}", { path: { id } });

/** Saves a branch's edits in the project, and drops the branch. */
export function usePromote(onPromoted: () => void) {
  return useMutation({
    mutationFn: async ({ id, force }: { id: string; force: boolean }) => {
      const { edits, warnings } = await api("POST /branches/{id}/promote", { path: { id }, query: { force } });
      toast([`Promoted ${edits?.join(", ")}`, ...(warnings ?? [])].join(". ") + ".", warnings?.length ? "warn" : "ok");
      await reloadDefinitions();
      onPromoted(); // at once, or an editor would take its own edit for a change on disk
      await discard(id).catch((error: Error) => toast(error));
      await queryClient.invalidateQueries({ queryKey: ["GET /branches"] });
    },
  });
}
