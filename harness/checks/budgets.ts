import type { BudgetObservation, LabelRequirement, PodObservation } from '../history/observation.js';
import { plural } from '../support/text.js';
import { podName } from './names.js';

/** An eviction that is refused does not say by which budget, so the budget is found as the API server finds it. */
export interface Budgets {
  pod(pod: PodObservation): void;
  budget(budget: BudgetObservation): void;
  nodeOf(pod: string): string | undefined;
  /** `budget NAMESPACE/NAME allows 0 disruptions`, for each budget that covers the pod. */
  covering(pod: string): string[];
  /** The pods on a node that a budget holds there. */
  heldOn(node: string): string[];
}

export function createBudgets(): Budgets {
  const pods = new Map<string, PodObservation>();
  const budgets = new Map<string, BudgetObservation>();

  function budgetsOf(name: string): BudgetObservation[] {
    const pod = pods.get(name);
    const inNamespace = [...budgets.values()].filter(({ namespace }) => name.startsWith(`${namespace}/`));
    if (!pod?.labels) return inNamespace.filter(({ disruptionsAllowed }) => disruptionsAllowed === 0);
    return inNamespace.filter(({ selector }) => selector?.every((each) => meets(pod.labels?.[each.key], each)));
  }

  return {
    pod(pod) {
      if (pod.deleted) pods.delete(podName(pod));
      else pods.set(podName(pod), pod);
    },
    budget(budget) {
      if (budget.deleted) budgets.delete(`${budget.namespace}/${budget.name}`);
      else budgets.set(`${budget.namespace}/${budget.name}`, budget);
    },
    nodeOf: (pod) => pods.get(pod)?.node,
    covering: (pod) =>
      budgetsOf(pod).map(
        ({ namespace, name, disruptionsAllowed }) =>
          `budget ${namespace}/${name} allows ${plural(disruptionsAllowed, 'disruption')}`,
      ),
    heldOn: (node) =>
      [...pods]
        .filter(([, pod]) => pod.node === node && pod.phase === 'Running' && pod.labels)
        .map(([name]) => name)
        .filter((name) => budgetsOf(name).some(({ disruptionsAllowed }) => disruptionsAllowed === 0)),
  };
}

function meets(value: string | undefined, { operator, values = [] }: LabelRequirement): boolean {
  if (operator === 'Exists' || operator === 'DoesNotExist') return (value !== undefined) === (operator === 'Exists');
  return (value !== undefined && values.includes(value)) === (operator === 'In');
}
