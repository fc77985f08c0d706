import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";

interface Props {
  readonly label: string;
  readonly kind: "question" | "drawer";
  /** Hears Escape and a click outside, and should then remove the dialog. */
  readonly onDismiss: () => void;
  readonly children: ComponentChildren;
}

/** It is open for as long as it is drawn. The browser keeps the focus inside it, and gives it back afterwards. */
export function Dialog({ label, kind, onDismiss, children }: Props) {
  const ref = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    const dialog = ref.current;
    dialog?.showModal();
    return () => dialog?.close();
  }, []);
  return (
    <dialog
      ref={ref}
      class={kind}
      aria-label={label}
      onClose={({ currentTarget }) => currentTarget.isConnected && onDismiss()}
      onPointerDown={({ target }) => target === ref.current && onDismiss()}
    >
      <div>{children}</div>
    </dialog>
  );
}
